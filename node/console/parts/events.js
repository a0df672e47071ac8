// Events in lists.
import { h } from "../lib/dom.js";
import { clipped, MINUTE } from "../lib/format.js";
import { age, badge, clockTime, link, table } from "./widgets.js";

const MOST_PARTS = 8;
const LONGEST_VALUE = 80;
const DELAYED_MS = 10 * MINUTE;

/** @param {Pairs | undefined} pairs */
export function brief(pairs = []) {
  const more = pairs.length - MOST_PARTS;
  return pairs.length > 0 && h("span", { class: "pairs" },
    pairs.slice(0, MOST_PARTS).map(([key, text]) => [h("span", {},
      h("bdi", { class: "muted" }, clipped(key, LONGEST_VALUE)), " ",
      h("bdi", {}, clipped(text, LONGEST_VALUE))), " "]),
    more > 0 && h("span", { class: "muted" }, `and ${more} more`));
}

/** @param {Stored} event */
export function flags(event) {
  return (event.flags ?? []).map((flag) => [" ", badge(flag, "warn")]);
}

/** @param {Stored} event One that a backtest made has no page. */
export function topicLink(event, isStored = true) {
  const topic = clipped(event.topic, LONGEST_VALUE);
  return isStored ? link(topic, "event", event.id) : topic;
}

/** @param {Stored[]} events */
export function eventTable(events, areStored = true) {
  return table(events, (event) => event.id, {
    Time: (event) => clockTime(event.time),
    Topic: (event) => topicLink(event, areStored),
    Source: (event) => clipped(event.source ?? "", LONGEST_VALUE),
    Parts: (event) => [brief(event.parts), flags(event)],
  }, "events");
}

/** @param {Stored[]} alarms In the order of arrival, so a delayed one says when that was. */
export function alarmList(alarms) {
  return h("ul", { class: "alarms" }, alarms.map((alarm) => h("li", { "data-key": alarm.id },
    h("strong", {}, topicLink(alarm), flags(alarm)),
    h("div", {}, alarm.source && h("bdi", { class: "source" }, clipped(alarm.source, 40)), " ",
      brief(alarm.parts)),
    h("span", { class: "came" }, age(alarm.end),
      Date.parse(alarm.stored) - Date.parse(alarm.end) >= DELAYED_MS &&
        [", arrived ", age(alarm.stored)]))));
}

/** @param {string} filter */
export function noAlarms(filter) {
  return h("div", { class: "empty" }, h("strong", {}, "No alarms"),
    h("p", {}, "Events under ", h("code", {}, filter), " appear here. A ", link("rule", "rules"),
      " can emit them."));
}
