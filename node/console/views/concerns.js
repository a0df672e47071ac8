// What needs the attention of the person on duty, for the overview.
import { json, lines, now } from "../lib/api.js";
import { may } from "../lib/caller.js";
import { counted, HOUR, signedDuration } from "../lib/format.js";
import { hasWrongClock } from "../parts/network_picture.js";
import { age, link, notice } from "../parts/widgets.js";
import { clusterTrouble } from "./cluster.js";
import { isFailing, subscriberOf } from "./subscriptions.js";

const NEARLY_FULL = 0.8;
const FAILED_LATELY_MS = HOUR;

/** @param {Status} node */
function ofNode(node) {
  const brokers = Object.entries(node).filter(([key]) => key.startsWith("mqtt-"));
  return [
    node.cause && notice("bad", `Publishers are refused: ${node.cause}`),
    ...brokers.filter(([, state]) => !["connected", "draining"].includes(state))
      .map(([key, state]) =>
        notice("bad", `Nothing is read from the broker ${key.slice("mqtt-".length)}: ${state}`)),
    node.used_bytes >= node.quota_bytes * NEARLY_FULL && !node.cause &&
      notice("warn", "Storage is nearly full. At the quota, publishers are refused."),
    node.settings_needing_restart > 0 && notice("warn", "The node needs a restart for " +
      `${counted(node.settings_needing_restart, "changed setting")}. Its log names which.`),
  ];
}

/** @param {Peer[]} peers */
function ofNetwork(peers) {
  return [
    ...peers.filter((peer) => peer.parent_link === "cut").map((peer) => notice("bad",
      link(`The link from ${peer.name} to ${peer.parent} is cut.`, "network"),
      peer.fallback_link === "up" ? ` Its fallback, ${peer.fallback}, is in reach.`
        : " Events wait below it, and go on when it is back.")),
    ...peers.filter(hasWrongClock).map((peer) => notice("warn", link(
      `The clock of ${peer.name} is off by ${signedDuration(peer.clock_offset_ms ?? 0)}.`,
      "network"))),
  ];
}

/** @param {AbortSignal} signal */
async function ofRules(signal) {
  /** @type {[Rule[], RuleDocument[], Rollout[]]} */
  const [rules, documents, rollout] = await Promise.all([lines("rules", { signal }),
    json("documents", { signal }), json("rollout", { signal })]);
  return [
    ...rules.filter((rule) => rule.state === "stopped").map((rule) => notice("bad",
      link(`The rule ${rule.name} has stopped`, "rules", rule.name), `: ${rule.problem}`)),
    ...documents.filter((each) => each.state === "set aside").map((each) => notice("bad",
      link(`${each.name} does not run`, "documents", each.name), `: ${each.problem}`)),
    ...rollout.filter((each) => ["refused", "set aside"].includes(each.state)).map((each) =>
      notice("bad", link(`${each.node} does not run the newest ${each.name}`, "rules"),
        each.reason && `: ${each.reason}`)),
    ...rules.filter((rule) => rule.kind === "channel" && rule.state === "paused").map((rule) =>
      notice("warn", link(`The rules of the channel ${rule.name} are paused.`, "rules"))),
  ];
}

/** @param {AbortSignal} signal */
async function ofActions(signal) {
  if (!may("all history")) return [];
  /** @type {[WaitingCall[], Run[]]} */
  const [calls, [failed]] = await Promise.all([json("calls", { signal }),
    json("flows", { query: { state: "failed", limit: 1 }, signal })]);
  const failingServices = new Set(calls.flatMap((call) => call.last_error ? call.service : []));
  return [
    failed?.ended && now() - Date.parse(failed.ended) < FAILED_LATELY_MS && notice("warn",
      link(`A run of the flow ${failed.flow} failed`, "flows", failed.id), " ", age(failed.ended),
      "."),
    ...[...failingServices].map((service) =>
      notice("warn", link(`Calls to ${service} fail.`, "flows"), " They are being tried again.")),
  ];
}

/** @param {AbortSignal} signal */
async function ofDelivery(signal) {
  /** @type {Subscription[]} */
  const all = await json("subscriptions", { signal });
  return all.filter(isFailing).map((each) =>
    notice("warn", link(`Delivery to ${subscriberOf(each)} fails.`, "subscriptions"),
      ` It is ${counted(each.backlog, "event")} behind.`));
}

/**
 * Notices, the grave ones first.
 * @param {Status} node @param {Peer[]} peers @param {AbortSignal} signal
 */
export async function concerns(node, peers, signal) {
  const asked = await Promise.all([ofRules, ofActions, ofDelivery].map((ask) => ask(signal)));
  const ofCluster = node.cluster !== undefined && clusterTrouble(await json("cluster", { signal }));
  const isGrave = (/** @type {Element} */ each) => Number(each.classList.contains("bad"));
  return [ofNode(node), ofNetwork(peers), ofCluster, ...asked].flat().flatMap((each) => each || [])
    .sort((a, b) => isGrave(b) - isGrave(a));
}
