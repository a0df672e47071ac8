#include "eventmgr/soap/notify.h"

#include "eventmgr/soap/dialect.h"
#include "eventmgr/soap/parts.h"
#include "wsdl/values.h"

struct form {
    const char *action;
    const char *namespace_uri; /* NULL for the subscriber's own. */
    const char *topic;
    const char *list; /* NULL where the parts are arguments themselves. */
    struct ebb_part_names part;
};

/* The action and the body change together: a WCF subscriber that is given its own action and
 * another form's body answers true, and its handler gets nulls. */
static const struct form forms[EBB_NOTIFY_FORMS] = {
    /* LinkSmart 1.1 to 1.3. */
    {"\"" EBB_EM_NAMESPACE "/EventSubscriber/notify\"",
     EBB_EM_NAMESPACE,
     "n:topic",
     "n:parts",
     {"n:Part", "n:key", "n:value"}},
    /* Hydra 1.0, as its WSDL says and as its Event Manager sent it. */
    {"\"notify\"", NULL, "topic", "event", {"parts", "key", "value"}},
    {"\"\"", NULL, "topic", "event", {"parts", "key", "value"}},
    /* LinkSmart 2.0. */
    {"\"\"", EBB_EM_NAMESPACE "/", "arg0", NULL, {"arg1", "key", "value"}},
};

const char *ebb_notify_action(int form)
{
    return forms[form].action;
}

static void add_part(struct ebb_buffer *out, const struct form *form, const char *key,
                     struct ebb_text value)
{
    if (value.length > 0)
        ebb_part_write(out, &form->part, &(struct ebb_part){ebb_text_of(key), value});
}

static void add_unless_given(struct ebb_buffer *out, const struct form *form,
                             const struct ebb_event *event, const char *key, struct ebb_text value)
{
    if (ebb_event_part(event, ebb_text_of(key)) == NULL)
        add_part(out, form, key, value);
}

static void add_flags(struct ebb_buffer *out, const struct form *form, unsigned flags)
{
    struct ebb_buffer names = {0};
    ebb_flags_join(&names, flags, ",");
    add_part(out, form, "ebbtide.flags", ebb_buffer_text(&names));
    ebb_buffer_free(&names);
}

static void write_parts(struct ebb_buffer *out, const struct form *form,
                        const struct ebb_event *event)
{
    char time[EBB_TIME_SIZE];
    for (size_t i = 0; i < event->part_count; i++)
        ebb_part_write(out, &form->part, &event->parts[i]);
    add_part(out, form, "ebbtide.id", event->id);
    add_part(out, form, "ebbtide.time", ebb_time_format(event->time, time));
    add_part(out, form, "ebbtide.class", event->class_name);
    add_part(out, form, "ebbtide.device", event->device);
    add_part(out, form, "ebbtide.rule", event->rule);
    add_flags(out, form, event->flags);
    add_unless_given(out, form, event, "Timestamp", ebb_text_of(time));
    if (event->end != event->time)
        add_unless_given(out, form, event, "EndTime", ebb_time_format(event->end, time));
    add_unless_given(out, form, event, "DeviceID", event->source);
}

void ebb_notify_write(struct ebb_buffer *out, int form, struct ebb_text subscriber_namespace,
                      const struct ebb_event *event)
{
    const struct form *chosen = &forms[form];
    struct ebb_soap_wrapper wrapper = {ebb_text_of(chosen->namespace_uri), "notify", ""};
    if (chosen->namespace_uri == NULL)
        wrapper.namespace_uri =
            subscriber_namespace.length > 0 ? subscriber_namespace : EBB_TEXT(EBB_EM_NAMESPACE);
    ebb_soap_open(out, &wrapper);
    ebb_xml_write(out, chosen->topic, event->topic);
    if (chosen->list != NULL)
        ebb_xml_open(out, chosen->list);
    write_parts(out, chosen, event);
    if (chosen->list != NULL)
        ebb_xml_close(out, chosen->list);
    ebb_soap_close(out, &wrapper);
}

static enum ebb_notify_outcome judge(const struct ebb_xml *answer, struct ebb_error *why)
{
    if (strcmp(answer->name, "notifyResponse") == 0)
        return EBB_NOTIFY_ACCEPTED;
    if (strcmp(answer->name, "Fault") != 0) {
        ebb_error_set(why, EBB_INVALID, "the reply is <%s>, not <notifyResponse>", answer->name);
        return EBB_NOTIFY_UNREADABLE;
    }
    const struct ebb_xml *reason = ebb_xml_child(answer, "faultstring");
    ebb_error_set(why, EBB_INVALID, "SOAP Fault: %.300s",
                  reason != NULL ? reason->text.bytes : "no reason given");
    return EBB_NOTIFY_FAULT;
}

enum ebb_notify_outcome ebb_notify_read_reply(struct ebb_soap_parser *parser, struct ebb_text body,
                                              struct ebb_error *why)
{
    struct ebb_soap_call *reply;
    if (ebb_soap_parse(parser, &(struct ebb_soap_request){.body = body}, &reply, why) != EBB_OK) {
        ebb_wrap(why, "the reply is not SOAP");
        return EBB_NOTIFY_UNREADABLE;
    }
    enum ebb_notify_outcome outcome = judge(ebb_soap_operation(reply), why);
    ebb_soap_call_free(&reply);
    return outcome;
}
