// Why a rule did not fire: how far events got, where they were turned away, and what it waits for.
import { ignoring, json, pathOf } from "../lib/api.js";
import { may } from "../lib/caller.js";
import { h } from "../lib/dom.js";
import { bytes, clipped, count, counted, localName } from "../lib/format.js";
import { live } from "../lib/page.js";
import { listing } from "../parts/code.js";
import { brief } from "../parts/events.js";
import { age, aside, card, clockTime, heading, lacking, link, linkButton, notice, table, tiles }
  from "../parts/widgets.js";

/** @typedef {Explanation["patterns"][number]} Pattern */

const LOSSES = [
  ["late", "Events that came too late to take part"],
  ["not_numeric", "Values that were not a number"],
  ["future", "Events from the future, which only filters see"],
  ["without_key", "Events without a key"],
  ["outside_within", "Combinations too far apart for “within”"],
  ["cancelled", "Cancelled before the deadline"],
  ["without_latest", "Matches for which “latest” found no event"],
  ["in_cooldown", "Matches dropped by the cooldown"],
  ["abandoned", "Given up over a pause"],
  ["refused_actions", "Actions that were refused"],
  ["not_fed", "Derived events that were not fed to a rule"],
];

/** @param {Pattern} pattern */
function subjectOf(pattern) {
  return h("code", {}, pattern.class ? `is ${localName(pattern.class)}` : pattern.topic);
}

/** @param {Condition[]} conditions */
function strictest(conditions) {
  return [...conditions].sort((a, b) => b.turned_away - a.turned_away)
    .find((condition) => condition.turned_away > 0);
}

/** @param {AbsentPart} absence */
function absenceOf({ part, absent, surveyed, instead }) {
  return [`${count(absent)} of the last ${counted(surveyed, "event")} had no part `,
    h("code", {}, part), ". One had ",
    instead.length > 0 ? h("code", {}, clipped(instead.join(", "), 200)) : "no parts", "."];
}

/**
 * The likeliest reason, in one sentence.
 * @param {Explanation} rule
 */
function verdict(rule) {
  if (rule.state === "stopped") return notice("bad", `It has stopped: ${rule.problem}`);
  if (rule.state === "paused") return notice("warn", `Its channel, ${rule.channel}, is paused.`);
  if (rule.waits_for) {
    const view = rule.runs_on || rule.waits_for.includes("cluster.workers") ? "cluster" : "network";
    return notice("warn", `It waits for the events of ${rule.waits_for}. `,
      link(`See the ${view}.`, view));
  }
  if (rule.matches > 0) return notice("good", `It has matched ${counted(rule.matches, "time")}.`);
  const missed = rule.absent_parts.find(({ pattern, absent, surveyed }) =>
    absent === surveyed && rule.patterns[pattern].role !== "not");
  if (missed) {
    return notice("warn", "It has not matched. Under ", subjectOf(rule.patterns[missed.pattern]),
      ", ", absenceOf(missed));
  }
  if (rule.waiting_count > 0) return notice("plain", "It has not matched yet, but is waiting.");
  const needed = rule.patterns.filter((each) => each.role !== "not" || rule.patterns.length === 1);
  const unreached = needed.find((pattern) => pattern.reached === 0);
  if (unreached) {
    return notice("plain", "No event has reached ", subjectOf(unreached), ". Compare that with ",
      link("the topics that do come", "live"), ".");
  }
  const blamed = strictest(needed.find((pattern) => pattern.fitted === 0)?.conditions ??
    [...needed.flatMap((pattern) => pattern.conditions), ...rule.having]);
  return notice("plain", "It has not matched. ", blamed && ["The condition ",
    h("code", {}, blamed.text), ` turned away the most: ${count(blamed.turned_away)}.`]);
}

/** @param {Child} label @param {number} value @param {number} whole @param {string} kind */
function bar(label, value, whole, kind) {
  return h("li", { class: kind }, h("span", {}, label),
    h("progress", { value, max: Math.max(whole, value, 1), "aria-hidden": "true" }),
    h("strong", {}, count(value)));
}

/** @param {Condition[]} conditions @param {number} whole */
function conditionBars(conditions, whole) {
  return conditions.map(({ text, turned_away }) =>
    bar(["Turned away by ", h("code", {}, text)], turned_away, whole, "lost"));
}

/** @param {Explanation} rule */
function funnel(rule) {
  const losses = LOSSES.map(([key, words]) => ({ words, value: Reflect.get(rule, key) ?? 0 }))
    .filter(({ value }) => value > 0);
  return h("div", { class: "padded funnel" },
    rule.patterns.map((pattern, index) => [
      h("h3", {}, pattern.name && `${pattern.name}: `, pattern.role && `${pattern.role} `,
        subjectOf(pattern)),
      h("ul", {}, bar("Reached it", pattern.reached, pattern.reached, "seen"),
        conditionBars(pattern.conditions, pattern.reached),
        bar("Met its own conditions", pattern.fitted, pattern.reached, "kept")),
      rule.absent_parts.map((each) => each.pattern === index && aside(absenceOf(each)))]),
    h("h3", {}, "In the end"),
    h("ul", {}, conditionBars(rule.having, rule.events),
      losses.map(({ words, value }) => bar(words, value, rule.events, "lost")),
      bar("Matched", rule.matches, rule.events, "kept")));
}

/** @param {Explanation} rule */
function waitingCard({ waiting, waiting_count }) {
  return waiting.length > 0 && card("Waiting", table(waiting, (each) => each.event ?? each.until, {
    Until: (each) => clockTime(each.until),
    For: (each) => each.for,
    About: (each) => each.event ? link(brief(each.values) || each.event, "event", each.event)
      : brief(each.values),
  }), aside(waiting_count > waiting.length && `The first of ${count(waiting_count)}`));
}

/** @param {Page} page */
export function explanation(page) {
  const { subject, signal } = page;

  async function show() {
    /** @type {FlowDefinition[]} The events of a flow name it as their rule. */
    const flows = may("monitor") ? await json("flow-definitions", { signal }) : [];
    if (flows.some((flow) => flow.name === subject)) {
      return notice("plain", "This is a flow. ", link("See its runs.", "flows"));
    }
    /** @type {Explanation} */
    const rule = await json(pathOf("rules", subject, "explain"), { signal });
    return [
      verdict(rule),
      rule.runs_on && notice("plain", "It runs on the ", link("workers", "cluster"),
        ". These figures are from their last reports, and do not list what waits there."),
      rule.problem && rule.state !== "stopped" && notice("warn", rule.problem),
      rule.goes_on_without && notice("warn", `It goes on without the events of ${
        rule.goes_on_without}, and flags its results as incomplete.`),
      rule.held_until && notice("warn", "It is held until ", clockTime(rule.held_until),
        ", for events from time in which the node could not hear."),
      tiles([["Events seen", count(rule.events)],
        ["Matches", count(rule.matches), rule.horizon && ["settled up to ", age(rule.horizon)]],
        ["Events emitted", count(rule.emitted)], ["Memory", bytes(rule.state_bytes)]]),
      card("Why did it not fire?", funnel(rule)),
      waitingCard(rule),
    ];
  }

  async function source() {
    /** @type {RuleDocument | undefined} */
    const found = await json(pathOf("documents", subject), { signal }).catch(ignoring(404));
    return found && card("Text", listing(found.text),
      aside(`${found.name}, version ${found.version}`),
      linkButton(may("admin") ? "Edit" : "Versions", "documents", found.name));
  }

  return [heading(subject, link("All rules", "rules")),
    may("all history") ? live(page, show) : lacking("history of every topic"),
    may("monitor") && live(page, source, Infinity)];
}
