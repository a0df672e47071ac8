// The fields of a history search, and the stretch of time that they stand for.
import { now } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { DAY, HOUR, localTime, MINUTE } from "../lib/format.js";
import { address, go } from "../lib/page.js";
import { choice, field, form, submit } from "./forms.js";

/** @type {[name: string, words: string, length: number][]} */
export const RANGES = [
  ["15m", "Last 15 minutes", 15 * MINUTE],
  ["1h", "Last hour", HOUR],
  ["24h", "Last 24 hours", DAY],
  ["7d", "Last 7 days", 7 * DAY],
  ["30d", "Last 30 days", 30 * DAY],
  ["all", "All time", Infinity],
];

/** @typedef {{since?: string, until?: string}} Period */

/** @param {string | undefined} range @returns {Period} */
export function periodOf(range) {
  const length = RANGES.find(([name]) => name === range)?.[2] ?? Infinity;
  return length < Infinity ? { since: new Date(now() - length).toISOString() } : {};
}

/** @param {number} from @param {number} to @returns {Period} */
export function between(from, to) {
  return { since: new Date(Math.floor(from)).toISOString(),
    until: new Date(Math.ceil(to)).toISOString() };
}

/** @param {string} label @param {"since" | "until"} name @param {string} [time] */
function timeField(label, name, time = "") {
  const value = Date.parse(time) + (name === "until" ? 999 : 0); // To the whole second outside.
  return field(label, name,
    { type: "datetime-local", step: 1, value: value ? localTime(value).slice(0, 19) : "" });
}

/** @param {Page["query"]} query @param {string} range */
export function searchForm(query, range) {
  const times = h("div", { class: "fields", hidden: range !== "between" },
    timeField("From", "since", query.since), timeField("To", "until", query.until));

  /** @param {Record<string, string>} values */
  function search({ since, until, range: chosen, ...rest }) {
    const inUtc = (/** @type {string} */ local) => local && new Date(local).toISOString();
    const period = chosen === "between" ? { since: inUtc(since), until: inUtc(until) }
      : { range: chosen };
    go(address("history", "", { ...rest, ...period, part: query.part }));
  }

  /** @type {[string, string][]} */
  const ranges = RANGES.map(([name, words]) => [name, words]);
  return form(search, h("div", { class: "stack tight" },
    h("div", { class: "fields" },
      field("Topic filter", "topic", { value: query.topic, placeholder: "all, or fridge/+/temp" }),
      field("Containing", "text", { value: query.text, placeholder: "any text" }),
      choice("Time", "range", [...ranges, ["between", "From … to …"]], range,
        { onchange: (event) => { times.hidden = event.target.value !== "between"; } }),
      submit("Search")),
    times,
    h("details", { open: Boolean(query.source || query.class || query.where) },
      h("summary", {}, "More filters"),
      h("div", { class: "fields" },
        field("Source", "source", { value: query.source }),
        field("Class", "class", { value: query.class }),
        field("Condition", "where", { value: query.where, placeholder: "T > 8" })))));
}
