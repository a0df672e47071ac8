#include "node/demo/cold_chain.h"

#include <stdio.h>

static const char store_rules[] =
    "    rule too_warm per source\n"
    "      when r: \"fridge/+/temp\" (T > 8) cooldown 1m\n"
    "      then emit \"alarm/warm\" (text = concat(r.source, \" is at \", r.T))\n"
    "    end\n";

static const char depot_rules[] =
    "    rule summary\n"
    "      when w: \"fridge/+/temp\" () every 2s\n"
    "      then emit \"summary/temp\" (readings = count(w), warmest = max(w.T))\n"
    "    end\n";

static const char office_rules[] =
    "    rule door_left_open per source\n"
    "      when d: \"fridge/+/door\" (state == \"open\")\n"
    "       and not \"fridge/+/door\" (state == \"closed\", after[0s, 4s] d)\n"
    "      then emit \"alarm/door\" (text = concat(d.source, \" was left open\"))\n"
    "    end\n";

static enum ebb_status open_sites(struct ebb_cold_chain *chain, uint16_t store_port,
                                  struct ebb_error *error)
{
    struct ebb_site_plan office = {"office", "central", office_rules,
                                   .overlay = chain->office_overlay.address,
                                   .advertised = chain->office_overlay.address};
    EBB_TRY(ebb_site_open(chain->stage, &office, &chain->office, error));
    struct ebb_site_plan depot = {"depot",
                                  "fusion",
                                  depot_rules,
                                  .parent = chain->office,
                                  .overlay = ebb_cable_far_end(chain->cable),
                                  .advertised = ebb_cable_near_end(chain->cable)};
    EBB_TRY(ebb_site_open(chain->stage, &depot, &chain->depot, error));
    struct ebb_site_plan store = {"store", "gateway", store_rules, store_port, chain->depot};
    return ebb_site_open(chain->stage, &store, &chain->store, error);
}

enum ebb_status ebb_cold_chain_open(struct ebb_cold_chain *chain, uint16_t store_port,
                                    ebb_page_fn *on_page, void *context, struct ebb_error *error)
{
    char hid[EBB_HID_SIZE];
    EBB_TRY(ebb_stage_open(&chain->stage, error)); /* First, as it takes over Ctrl-C. */
    printf("Three nodes start, each a process of its own, and join by invitation:\n\n"
           "    %d fridges --> store --(%d kbit/s)--> depot --> office --> pager\n\n",
           EBB_FRIDGES, EBB_CABLE_KILOBITS);
    struct event_base *base = ebb_stage_base(chain->stage);
    EBB_TRY(ebb_cable_new(base, &chain->cable, error));
    EBB_TRY(ebb_port_reserve(0, &chain->office_overlay, error));
    EBB_TRY(open_sites(chain, store_port, error));
    printf("The store's gateway, at %s, watches each fridge:\n%s", ebb_site_url(chain->store),
           store_rules);
    printf("The depot's fusion node, at %s, sums the readings up:\n%s", ebb_site_url(chain->depot),
           depot_rules);
    printf("The office's central node, at %s, looks for what does not happen:\n%s",
           ebb_site_url(chain->office), office_rules);
    EBB_TRY(ebb_pager_new(base, on_page, context, &chain->pager, error));
    EBB_TRY(
        ebb_pager_subscribe(chain->pager, ebb_site_client(chain->office), "alarm/.*", hid, error));
    printf("A pager registers there by SOAP, as HID %s, and subscribes to alarms.\n", hid);
    return EBB_OK;
}

void ebb_cold_chain_close(struct ebb_cold_chain *chain)
{
    /* These first: the loop no longer serves them, and a stopping node would wait for that. */
    ebb_pager_free(&chain->pager);
    ebb_cable_free(&chain->cable);
    ebb_site_close(&chain->store);
    ebb_site_close(&chain->depot);
    ebb_site_close(&chain->office);
    ebb_port_release(&chain->office_overlay);
    ebb_stage_close(&chain->stage);
    ebb_buffer_free(&chain->readings);
}

enum ebb_status ebb_cold_chain_report(struct ebb_cold_chain *chain, bool one_is_warm,
                                      struct ebb_error *error)
{
    chain->rounds++;
    ebb_buffer_truncate(&chain->readings, 0);
    for (int fridge = 1; fridge <= EBB_FRIDGES; fridge++) {
        int tenths = fridge == 2 && one_is_warm ? 95 : 40 + (chain->rounds + fridge * 7) % 11;
        ebb_buffer_printf(&chain->readings,
                          "{\"id\":%d,\"topic\":\"fridge/%d/temp\",\"source\":\"fridge-%d\","
                          "\"T\":%d.%d}\n",
                          chain->rounds, fridge, fridge, tenths / 10, tenths % 10);
    }
    return ebb_site_publish(chain->store, ebb_buffer_text(&chain->readings), error);
}

enum ebb_status ebb_cold_chain_move_door(struct ebb_cold_chain *chain, int fridge,
                                         const char *state, struct ebb_error *error)
{
    char event[128];
    snprintf(event, sizeof event,
             "{\"topic\":\"fridge/%d/door\",\"source\":\"fridge-%d\",\"state\":\"%s\"}", fridge,
             fridge, state);
    return ebb_site_publish(chain->store, ebb_text_of(event), error);
}
