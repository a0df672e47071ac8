// Who has been heard from and when, and the services that are registered as HIDs.
import { json } from "../lib/api.js";
import { may } from "../lib/caller.js";
import { h } from "../lib/dom.js";
import { clipped, count } from "../lib/format.js";
import { address, go, live } from "../lib/page.js";
import { brief, topicLink } from "../parts/events.js";
import { field, form, submit } from "../parts/forms.js";
import { age, aside, badge, card, empty, heading, lacking, link, table } from "../parts/widgets.js";

const SHOWN = 200;
const MATCHED = 2000; // Sources among which a HID is looked for.

/** @param {Sighting[]} sources */
function sourceTable(sources) {
  return table(sources.slice(0, SHOWN), (each) => each.source, {
    Source: ({ source, event }) => [link(clipped(source, 80), "history", "", { source }),
      event?.device && aside(event.device)],
    "Last seen": (each) => age(each.last_seen),
    "Last event": ({ event }) => event && [topicLink(event), aside(brief(event.parts))],
    Events: (each) => each.events,
  });
}

/** @param {Hid} entry The names by which it may be an event's source. */
function namesOf(entry) {
  const ids = (entry.attributes ?? []).filter(([key]) => /^(DeviceID|PID)$/i.test(key));
  return [entry.hid, entry.description, ...ids.map(([, id]) => id)];
}

/** @param {Hid} entry */
function isNodesOwn({ description, node }) {
  return [`EventManager:${node}`, `NetworkManager:${node}`].includes(description);
}

/** @param {Hid[]} entries @param {Sighting[]} sources */
function hidTable(entries, sources) {
  const seen = new Map(sources.map((each) => [each.source, each.last_seen]));
  return table(entries.slice(0, SHOWN), (entry) => entry.hid, {
    Description: (entry) => [entry.description, aside(h("code", {}, entry.hid))],
    Endpoint: (entry) => [entry.endpoint, entry.attributes && aside(brief(entry.attributes))],
    Node: (entry) => [entry.node, " ", !entry.reachable && badge("out of reach", "bad")],
    "Last seen": (entry) => namesOf(entry).flatMap((name) => seen.get(name) ?? [])
      .sort().slice(-1).map(age),
  });
}

/** @param {number} total */
function tally(total) {
  return aside(total > SHOWN ? `${SHOWN} of ${count(total)}; search for the others` : count(total));
}

/** @param {Page} page */
export function devices(page) {
  const { query: { text = "" }, signal } = page;
  const nothing = empty("Nothing matches", link("Show all", "devices"));

  async function show() {
    /** @type {[{total: number, sources: Sighting[]} | false, Hid[]]} */
    const [heard, directory] = await Promise.all([
      may("all history") && json("sources", { query: { text, limit: MATCHED }, signal }),
      json("hids", { signal })]);
    const hids = directory.filter((entry) =>
      namesOf(entry).some((name) => name.toLowerCase().includes(text.toLowerCase())));
    const own = hids.filter(isNodesOwn);
    const registered = hids.filter((entry) => !isNodesOwn(entry));
    return [
      card("Sources, longest silent first", !heard ? lacking("history of every topic")
        : heard.total > 0 ? sourceTable(heard.sources)
          : text ? nothing : empty("No device has been heard",
            "A device appears here once an event names it as its source.",
            `ebbtide pub fridge/7/temp source=logger-7 T=4.5 --url ${location.origin}`),
      heard && tally(heard.total)),
      card("HIDs", [
        registered.length > 0 ? hidTable(registered, heard ? heard.sources : [])
          : text ? nothing : empty("No service is registered",
            "A device or service with a HID can be called from any node.",
            "ebbtide hid create DESCRIPTION URL"),
        own.length > 0 && h("details", { class: "divided" },
          h("summary", { class: "padded" }, `The nodes' own services (${count(own.length)})`),
          hidTable(own, []))],
      tally(registered.length)),
    ];
  }

  return [
    heading("Devices"),
    form((values) => go(address("devices", "", values)), h("div", { class: "fields" },
      field("Name contains", "text", { value: text }), submit("Search"))),
    live(page, show, 5000),
  ];
}
