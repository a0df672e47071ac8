// The ontology's classes of events as a tree, and what it says of each.
import { lines } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { localName } from "../lib/format.js";
import { address, live } from "../lib/page.js";
import { brief } from "../parts/events.js";
import { card, empty, facts, heading, link, linkButton, table } from "../parts/widgets.js";

const ROOT = "urn:ebbtide:core#Event";

/**
 * A class with several parents is opened under the first.
 * @param {EventClass[]} classes @param {string} chosen
 */
function tree(classes, chosen) {
  const sorted = [...classes].sort((a, b) => a.name.localeCompare(b.name));
  const opened = new Set();

  /** @param {EventClass} each @returns {Child} */
  function branch(each) {
    const children = opened.has(each) ? []
      : sorted.filter(({ parents }) => parents.includes(each.iri));
    opened.add(each);
    return h("li", {}, h("a", { href: address("taxonomy", each.iri), class: each.core && "core",
      "aria-current": each.iri === chosen && "true" }, each.name),
    children.length > 0 && h("ul", {}, children.map(branch)));
  }

  const roots = sorted.filter(({ iri }) => iri === ROOT);
  return h("ul", { class: "tree padded" },
    [...roots, ...sorted].map((each) => !opened.has(each) && branch(each)));
}

/** @param {Child[]} items */
function listed(items) {
  return items.length > 0 && items.map((item, i) => [i > 0 && ", ", item]);
}

/** @param {Described[]} devices */
function deviceTable(devices) {
  return table(devices, (device) => device.iri, {
    Device: (device) => device.label ?? device.name,
    Observes: (device) => listed((device.observes ?? []).map(localName)),
    Description: (device) => brief(Object.entries(device.description)
      .map(([key, value]) => [key, String(value).replace(/^(urn:\S*[#:]|https?:\S*#)/, "")])),
  });
}

/** @param {string} chosen @param {AbortSignal} signal */
async function describe(chosen, signal) {
  const ask = (/** @type {string} */ what) =>
    lines(`ontology/${what}`, { query: { class: chosen }, signal });
  /** @type {[EventClass[], Term[], Result[], Described[], Described[]]} */
  const [[about], properties, results, services, all] = await Promise.all([ask("show"),
    ask("properties"), ask("results"), ask("services"), lines("ontology/devices", { signal })]);
  const devices = all.filter((device) => about.iri === ROOT ||
    properties.some(({ iri }) => device.observes?.includes(iri)));
  const classLinks = (/** @type {string[]} */ iris) =>
    listed(iris.map((iri) => link(localName(iri), "taxonomy", iri)));
  return { iri: about.iri, cards: [
    card(about.label ?? about.name, facts([
      ["Meaning", about.comment],
      ["IRI", h("code", {}, about.iri)],
      ["A kind of", classLinks(about.parents)],
      ["The same as", classLinks(about.equivalents)],
      ["Topics", listed(about.topics.map((topic) => h("code", {}, topic)))],
      ["Observes", listed(properties.map((each) => each.label ?? each.name))],
      ["Executed by", listed(services.map((each) => each.label ?? each.name))],
    ]), linkButton("Its events", "history", "", { class: about.iri })),
    results.length > 0 && card("Results", table(results, (result) => result.key, {
      Part: (result) => h("code", {}, result.key),
      Property: (result) => localName(result.property ?? ""),
      Unit: (result) => localName(result.unit ?? ""),
      Lowest: (result) => result.minimum?.toString(),
      Highest: (result) => result.maximum?.toString(),
    })),
    devices.length > 0 && card(about.iri === ROOT ? "Devices" : "Devices that observe the same",
      deviceTable(devices)),
  ] };
}

/** @param {Page} page */
export function taxonomy(page) {
  const { subject, signal } = page;
  async function show() {
    /** @type {EventClass[]} */
    const classes = (await lines("ontology/classes", { signal })).filter((each) => each.event);
    const { iri, cards } = await describe(subject || ROOT, signal);
    return [
      classes.every((each) => each.core) && card("Your classes", empty("No ontology is loaded",
        "With one, events get a class and a device, and a value out of range is flagged.",
        "ebbtide rules push plant.ttl")),
      h("div", { class: "columns side-first" },
        card("Classes", tree(classes, iri)),
        h("div", { class: subject ? "stack foremost" : "stack" }, cards)),
    ];
  }
  return [heading("Taxonomy", "A rule or a search for a class also takes the classes below it."),
    live(page, show, Infinity)];
}
