// The workers over which rules are spread, their partitions, and the nodes that feed them.
import { json, pathOf } from "../lib/api.js";
import { may } from "../lib/caller.js";
import { h } from "../lib/dom.js";
import { count, counted, duration } from "../lib/format.js";
import { live } from "../lib/page.js";
import { action, badge, card, empty, heading, lacking, link, notice, table, tiles }
  from "../parts/widgets.js";

const PARTS = { central: "its central node", feeder: "a feeder", worker: "a worker" };
const WORKER = "ebbtide run --role worker --cluster nats://NATS-HOST:4222";

/**
 * What keeps the spread rules from running, as far as this node can tell.
 * @param {Cluster} cluster
 */
export function clusterTrouble({ part, cluster: state, partitions }) {
  if (state !== "connected") {
    return notice("bad", link("The cluster is held up", "cluster"), `: ${state}`);
  }
  const vacant = partitions.filter((each) => each.state === "vacant").length;
  return part !== "worker" && vacant > 0 && notice("bad",
    link(`No worker runs ${count(vacant)} of ${counted(partitions.length, "partition")}.`,
      "cluster"), " Their events wait, and so do their alarms.");
}

/** @param {Partition[]} partitions @param {"backlog" | "lag_ms"} figure */
function worst(partitions, figure) {
  const known = partitions.flatMap((each) => each[figure] ?? []);
  return known.length > 0 ? Math.max(...known) : undefined;
}

/** @param {number | undefined} lag */
function lagOf(lag) {
  return lag !== undefined && duration(lag);
}

/** @param {Cluster} cluster @param {Partition[]} partitions */
function figures({ part, workers }, partitions) {
  const running = partitions.filter((each) => each.state === "running");
  const backlog = worst(partitions, "backlog");
  return tiles([
    ["Workers", count(workers.length), part === "worker" && "a worker knows only itself"],
    ["Partitions running", `${count(running.length)} of ${count(partitions.length)}`],
    ["Backlog", backlog === undefined ? "–" : count(backlog), "events, at most"],
    ["Lag", lagOf(worst(partitions, "lag_ms")) || "–", "at most, with the lateness"],
  ]);
}

/** @param {Cluster} cluster */
function workerTable({ workers, partitions }) {
  if (workers.length === 0) {
    return empty("No worker is heard from", "Start one on any host that reaches NATS.", WORKER);
  }
  const held = (/** @type {number[]} */ numbers) =>
    partitions.filter((each) => numbers.includes(each.partition));
  return table([...workers].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true })),
    (each) => each.name, {
      Worker: (each) => h("strong", {}, each.name),
      Partitions: (each) => each.partitions.join(", ") || "none: it stands by",
      Backlog: (each) => worst(held(each.partitions), "backlog"),
      Lag: (each) => lagOf(worst(held(each.partitions), "lag_ms")),
    });
}

/** @param {Cluster} cluster @param {string} own This node's name. */
function feederTable({ part, feeders }, own) {
  const forget = (/** @type {string} */ name) =>
    json(pathOf("cluster", "feeders", name), { method: "DELETE" })
      .then(() => `The cluster no longer waits for ${name}.`);
  return table(feeders, (each) => each.name, {
    Node: (each) => each.name,
    Lag: (each) => duration(each.lag_ms),
    Actions: ({ name }) => part === "central" && name !== own && may("admin") &&
      action("Forget", () => forget(name), { kind: "danger",
        ask: `Stop waiting for ${name}? Do so only if it is gone for good.` }),
  });
}

/** @param {AbortSignal} signal */
async function show(signal) {
  /** @type {[Cluster | {part: "none"}, Status]} */
  const [cluster, node] =
    await Promise.all([json("cluster", { signal }), json("status", { signal })]);
  if (cluster.part === "none") {
    return card("Workers", empty("This node runs all its rules itself",
      "When one node is not enough, workers share the rules that have a channel and “per” keys, " +
      "and take over from each other. They need a NATS server with JetStream.",
      `ebbtide run --cluster nats://NATS-HOST:4222   # this node\n${WORKER}`));
  }
  const partitions = cluster.partitions.filter((each) => cluster.part !== "worker" || each.worker);
  return [
    clusterTrouble(cluster) ||
      notice("good", `The cluster ${cluster.name} is connected. This node is ${
        PARTS[cluster.part]}.`),
    figures(cluster, partitions),
    card("Workers", workerTable(cluster)),
    cluster.feeders.length > 0 && card("Nodes that feed them", feederTable(cluster, node.name)),
    partitions.length > 0 && card("Partitions", table(partitions, (each) => each.partition, {
      Partition: (each) => `Partition ${each.partition}`,
      State: (each) => badge(each.state),
      Worker: (each) => each.worker,
      Backlog: (each) => each.backlog,
      Lag: (each) => lagOf(each.lag_ms),
    }, "figures")),
  ];
}

/** @param {Page} page */
export function clusterPage(page) {
  return [heading("Cluster", "Each key has one partition, and each partition one worker."),
    may("monitor") ? live(page, () => show(page.signal)) : lacking("monitor")];
}
