// A tree of events, each beside its place on one time line.
import { h, svg } from "../lib/dom.js";
import { duration, moment, signedDuration } from "../lib/format.js";
import { brief, flags, topicLink } from "./events.js";
import { timeTicks } from "./scales.js";
import { aside, link } from "./widgets.js";

const DEEPEST_INDENT = 5;

/**
 * @typedef {object} Row
 * @property {number} depth
 * @property {Stored} [event]
 * @property {Child} [note] Shown after the event's topic, or in place of a missing event.
 */

/** @param {Row} row */
function describe({ event, note, depth }) {
  return h("div", { class: `what depth-${Math.min(depth, DEEPEST_INDENT)}` },
    event ? [
      h("div", {}, topicLink(event), flags(event), " ", note),
      aside(event.source && h("bdi", { class: "source" }, event.source), " ",
        brief(event.parts),
        event.rule && h("span", {}, " by ", link(event.rule, "rules", event.rule))),
    ] : aside(note));
}

/**
 * @param {Stored} subject The others' times are given from its end.
 * @param {{title: string, kind: string, rows: Row[]}[]} groups
 */
export function timeline(subject, groups) {
  const events = groups.flatMap((group) => group.rows.flatMap((row) => row.event ?? []));
  const zero = Date.parse(subject.end);
  const from = Math.min(...events.map((event) => Date.parse(event.time)));
  const to = Math.max(...events.map((event) => Date.parse(event.end)));
  const x = (/** @type {number} */ time) =>
    `${to > from ? 3 + 94 * (time - from) / (to - from) : 50}%`;
  const ticks = to > from ? timeTicks(from, to, 4) : [{ at: from, label: moment(from, true) }];

  /** @param {Stored} event */
  function track(event) {
    const [start, end] = [Date.parse(event.time), Date.parse(event.end)];
    return [
      svg("svg", { class: "track", "aria-hidden": "true" },
        ticks.map(({ at }) => svg("line", { x1: x(at), x2: x(at), y1: 0, y2: "100%" })),
        svg("line", { class: "span", x1: x(start), x2: x(end), y1: "50%", y2: "50%" }),
        svg("circle", { cx: x(end), cy: "50%", r: 6 })),
      h("div", { class: "when" }, h("time", { datetime: event.end }, moment(end, true)),
        aside(end > start ? `over ${duration(end - start)}`
          : event.id !== subject.id && end !== zero && signedDuration(end - zero))),
    ];
  }

  return h("div", { class: "timeline" },
    h("div", { class: "entry ruler", "aria-hidden": "true" },
      svg("svg", { class: "track" }, ticks.map(({ at, label }) =>
        svg("text", { x: x(at), y: 20, "text-anchor": "middle" }, label)))),
    groups.filter((group) => group.rows.length > 0).map(({ title, kind, rows }) =>
      h("section", { class: kind, "data-key": kind, "aria-label": title }, h("h3", {}, title),
        h("ol", {}, rows.map((row) =>
          h("li", { class: "entry", "data-key": row.event?.id, "aria-level": row.depth + 1 },
            describe(row), row.event && track(row.event)))))));
}
