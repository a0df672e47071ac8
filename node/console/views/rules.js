// The rules with their counters, their channels and the documents that hold them.
import { json, lines, pathOf, post } from "../lib/api.js";
import { may } from "../lib/caller.js";
import { h } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { live } from "../lib/page.js";
import { originOf } from "../parts/versions.js";
import { action, age, aside, badge, card, empty, heading, lacking, link, linkButton, table }
  from "../parts/widgets.js";
import { explanation } from "./explanation.js";

/** @param {Rule[]} rules */
function ruleTable(rules) {
  if (rules.length === 0) {
    return empty("No rules yet", ["A rule turns events into alarms and actions. ",
      may("admin") && link("Write the first one.", "documents")], "ebbtide rules push fridge.ebb");
  }
  return table(rules, (rule) => rule.name, {
    Rule: (rule) => [link(rule.name, "rules", rule.name), rule.kind !== "rule" &&
      h("span", { class: "muted" }, ` ${rule.kind}`),
    rule.runs_on && aside("on the ", link("workers", "cluster")),
    rule.problem && aside(rule.problem)],
    State: (rule) => badge(rule.state),
    "Events seen": (rule) => rule.events,
    Matches: (rule) => rule.matches,
    Late: (rule) => rule.late,
    Memory: (rule) => bytes(rule.state_bytes),
  }, "figures");
}

/** @param {Rule} channel */
function switchOf({ name, state }) {
  return state === "paused"
    ? action("Resume", () => post(pathOf("channels", name, "resume")))
    : action("Pause", () => post(pathOf("channels", name, "pause")),
      { ask: `Pause the channel ${name}? Its rules raise no alarm until it is resumed.` });
}

/** @param {RuleDocument[]} documents */
function documentTable(documents) {
  return table(documents, (each) => each.name, {
    Document: (each) => [link(each.name, "documents", each.name),
      each.problem && aside(each.problem)],
    State: (each) => badge(each.state),
    Changed: (each) => age(each.stored),
    From: originOf,
    Version: (each) => each.version,
  });
}

/** @param {Rollout[]} rollout */
function rolloutTable(rollout) {
  return table(rollout, (each) => `${each.node} ${each.name}`, {
    Node: (each) => [each.node, " ", !each.reachable && badge("out of reach", "bad")],
    Document: (each) => link(each.name, "documents", each.name, { to: each.to }),
    State: (each) => [badge(each.state), each.reason && aside(each.reason)],
    "Version sent": (each) => each.version ?? "none",
    "Version it runs": (each) => each.running ?? "none",
  });
}

/** @param {AbortSignal} signal */
async function listAll(signal) {
  /** @type {[Rule[], RuleDocument[], Rollout[]]} */
  const [all, documents, rollout] = await Promise.all([lines("rules", { signal }),
    json("documents", { signal }), json("rollout", { signal })]);
  const channels = all.filter((each) => each.kind === "channel");
  const rulesOf = (/** @type {Rule} */ channel) =>
    all.filter((each) => each.kind !== "channel" && each.channel === channel.name);
  return [
    channels.length === 0 && card("Running", ruleTable([])),
    channels.map((channel) => card(`Channel ${channel.name}`, ruleTable(rulesOf(channel)),
      may("admin") && switchOf(channel))),
    documents.length > 0 && card("Documents", documentTable(documents)),
    rollout.length > 0 && card("On the nodes below", rolloutTable(rollout)),
  ];
}

/** @param {Page} page */
export function rules(page) {
  if (page.subject) return explanation(page);
  return [
    heading("Rules", "Open a rule to see why it did or did not fire.",
      may("admin") && linkButton("New rule", "documents")),
    may("monitor") ? live(page, () => listAll(page.signal)) : lacking("monitor"),
  ];
}
