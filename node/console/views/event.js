// One event: what led to it and what followed, on a time line.
import { hasStatus, json, lines, pathOf } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { counted, localName, MINUTE } from "../lib/format.js";
import { live } from "../lib/page.js";
import { between } from "../parts/search_form.js";
import { timeline } from "../parts/timeline.js";
import { age, aside, badge, card, facts, heading, link, linkButton, notice }
  from "../parts/widgets.js";
import { numericParts } from "./history.js";

/** @typedef {import("../parts/timeline.js").Row} Row */

const MOST_CAUSES = 200;
const ACTION_NAMES = ["service", "operation", "flow"];
const FLAGS = new Map([
  ["late", "It came after the rules had moved past its time, so some could not use it."],
  ["future", "Its time is far ahead of the network's clock. Check the device's clock."],
  ["incomplete", "Some events may have been missing, because a node was cut off or down."],
  ["out-of-range", "A value lies outside what the ontology expects."],
  ["unsynced", "It was stamped by a clock that was not set."],
]);

/**
 * The tree in reading order. A cause that several events share is opened once.
 * @param {Stored} root @param {AbortSignal} signal
 */
async function causesOf(root, signal) {
  /** @type {Row[]} */
  const rows = [];
  const opened = new Set();

  /** @param {string} id @returns {Promise<Omit<Row, "depth">>} */
  const fetchCause = (id) => json(pathOf("events", id), { signal }).then((event) => ({ event }),
    (error) => {
      if (!hasStatus(error, 403, 404)) throw error;
      return { note: error.status === 403 ? "An event that your token may not read"
        : `${id} is not here: retention removed it, or it was not forwarded` };
    });

  /** @param {Stored} effect @param {number} depth */
  async function addCauses(effect, depth) {
    const all = effect.causes ?? [];
    const ids = all.slice(0, Math.max(0, MOST_CAUSES - rows.length));
    opened.add(effect.id);
    for (const cause of await Promise.all(ids.map(fetchCause))) {
      rows.push({ ...cause, depth });
      if (cause.event && !opened.has(cause.event.id)) await addCauses(cause.event, depth + 1);
    }
    const more = all.length - ids.length + (effect.causes_omitted ?? 0);
    if (more > 0) rows.push({ depth, note: `and ${counted(more, "more event")}` });
  }

  await addCauses(root, 1);
  return rows;
}

/** @param {Effect} effect @returns {Row} */
function effectRow(effect) {
  const { id, depth, pending, stored } = effect;
  const [, kind, subject, outcome] = /^\$(call|flow)\/(.*)\/(\w+)$/.exec(effect.topic) ?? [];
  if (!kind) return { event: effect, depth };
  const parts = effect.parts.filter(([key]) => !ACTION_NAMES.includes(key) &&
    (!key.startsWith("args.") || ["requested", "started", "withheld"].includes(outcome)));
  return {
    depth,
    // An action has the time of its match, but is of interest for when it was done.
    event: { id, topic: `${kind} ${subject.replace("/", ".")}`, time: stored, end: stored, stored,
      parts: parts.map(([key, text]) => [key.replace(/^args\./, ""), text]) },
    note: [
      badge(pending ? "waiting" : outcome),
      pending?.last_error &&
        aside(`${counted(pending.attempts, "attempt")}: ${pending.last_error}`),
      kind === "flow" && outcome === "started" && [" ", link("Steps", "flows", id)],
    ],
  };
}

/** @param {Stored} event */
function details(event) {
  const isPoint = event.time === event.end;
  return h("div", { class: "columns" },
    card("Parts", event.parts.length > 0 ? facts(event.parts.map(([key, text]) =>
      [key, h("bdi", { class: "verbatim" }, text)]))
      : h("div", { class: "padded" }, aside("It has none."))),
    card("About it", facts([
      [isPoint ? "Time" : "Start", event.time],
      ["End", !isPoint && event.end],
      ["Stored here", event.stored],
      ["Source", event.source && link(event.source, "history", "", { source: event.source })],
      ["Device", event.device],
      ["Class", event.class && link(localName(event.class), "taxonomy", event.class)],
      ["Rule", event.rule && link(event.rule, "rules", event.rule)],
      ["Id", event.id],
    ])));
}

/**
 * Leads to the readings around it.
 * @param {Stored[]} events The event, and then its causes.
 */
function plotButton(events) {
  const raw = events.find((event) => !event.rule && numericParts([event]).length > 0);
  const [start, end] = [Date.parse(events[0].time), Date.parse(events[0].end)];
  const margin = Math.max(end - start, 30 * MINUTE);
  return raw && linkButton("Plot around it", "history", "", { topic: raw.topic, source: raw.source,
    part: numericParts([raw])[0], ...between(start - margin, end + margin) });
}

/** @param {Page} page */
export function eventPage(page) {
  const { subject, signal } = page;
  const title = h("div", {}, heading("Event"));
  /** @type {[Stored, Row[]] | undefined} Neither ever changes. */
  let known;

  async function show() {
    if (!known) {
      const found = await json(pathOf("events", subject), { signal });
      known = [found, await causesOf(found, signal)];
    }
    const [event, causes] = known;
    const effects = await lines(pathOf("events", subject, "actions"), { signal });
    update(title, heading(event.topic, [
      event.rule ? ["Raised by the rule ", link(event.rule, "rules", event.rule)] : "Published",
      event.source && [event.rule ? " for " : " by ", h("bdi", {}, event.source)],
      ", ", age(event.end)],
    plotButton([event, ...causes.flatMap((row) => row.event ?? [])])));
    return [
      (event.flags ?? []).map((flag) =>
        notice("warn", h("strong", {}, `${flag}: `), FLAGS.get(flag))),
      card("Time line", [
        timeline(event, [
          { title: "This event", kind: "subject", rows: [{ event, depth: 0 }] },
          { title: "What caused it", kind: "causes", rows: causes },
          { title: "What followed", kind: "effects", rows: effects.map(effectRow) },
        ]),
        (causes.length === 0 || effects.length === 0) && h("div", { class: "padded" }, aside(
          causes.length === 0 && !event.rule && "No rule made it. ",
          effects.length === 0 && "No call or flow has followed."))]),
      details(event),
    ];
  }
  return [title, live(page, show, 3000)];
}
