// The network as a picture and as a table.
import { ignoring, json, lines } from "../lib/api.js";
import { may } from "../lib/caller.js";
import { h } from "../lib/dom.js";
import { duration, signedDuration } from "../lib/format.js";
import { live } from "../lib/page.js";
import { arrange, hasWrongClock, networkPicture } from "../parts/network_picture.js";
import { age, aside, badge, card, clockTime, empty, heading, lacking, table }
  from "../parts/widgets.js";

/** @param {string | undefined} parent @param {string | undefined} state @param {number} [trip] */
function uplink(parent, state, trip) {
  return parent && state && h("div", {}, badge(state), ` ${parent} `,
    trip !== undefined && h("span", { class: "muted small" }, duration(trip)));
}

/** @param {Peer} peer */
function clock(peer) {
  const offset = peer.clock_offset_ms;
  if (offset === undefined) return peer.clock;
  return [hasWrongClock(peer) ? badge(signedDuration(offset), "warn") : signedDuration(offset),
    h("span", { class: "muted small" }, ` ± ${duration(peer.clock_error_ms ?? 0)}`)];
}

/** @param {Peer[]} peers */
function nodeTable(peers) {
  return table([...arrange(peers).values()].map(({ peer }) => peer), (peer) => peer.name, {
    Node: (peer) => [h("strong", {}, peer.name), " ", h("span", { class: "muted" }, peer.role)],
    State: (peer) => [badge(peer.state), peer.state === "down" && peer.heard_seconds_ago
      ? aside(`figures from ${duration(peer.heard_seconds_ago * 1000)} ago`) : ""],
    "Link up to": (peer) => [uplink(peer.parent, peer.parent_link, peer.parent_round_trip_ms),
      uplink(peer.fallback && `${peer.fallback} (fallback)`, peer.fallback_link,
        peer.fallback_round_trip_ms)],
    "Clock offset": clock,
    Backlog: (peer) => peer.parent && peer.backlog,
  });
}

/** @param {AbortSignal} signal */
async function linkChanges(signal) {
  /** @type {(Stored[] | undefined)[]} */
  const found = await Promise.all(["$node/up", "$node/down"].map((topic) =>
    lines("events", { query: { topic, last: 8 }, signal }).catch(ignoring(403))));
  const changes = found.flatMap((each) => each ?? [])
    .sort((a, b) => b.time.localeCompare(a.time)).slice(0, 8);
  return changes.length > 0 && card("This node's links lately",
    table(changes, (change) => change.id, {
      Time: (change) => clockTime(change.time),
      Link: ({ parts }) => `to the ${new Map(parts).get("link")} ${new Map(parts).get("node")}`,
      Went: (change) => badge(change.topic.slice("$node/".length)),
      When: (change) => age(change.time),
    }));
}

/** @param {Page} page */
export function network(page) {
  /** @param {HTMLElement} element */
  async function show(element) {
    /** @type {Peer[]} */
    const peers = await json("peers", { query: { survey: 1 }, signal: page.signal });
    if (peers.length === 0) {
      return card("Links", empty("This node stands alone",
        "Let it listen for others, and give each gateway an invitation.",
        "ebbtide run --overlay tcp://0.0.0.0:7400 --advertise tcp://THIS-HOST:7400\n" +
        "ebbtide invite\nebbtide run --join INVITATION   # on the gateway"));
    }
    return [
      card("Links", h("div", { class: "padded" }, networkPicture(peers, element.clientWidth - 34),
        aside("A link shows its round trip. A dotted one leads to a fallback parent."))),
      card("Nodes", nodeTable(peers)),
    ];
  }
  return [
    heading("Network", "Events climb from the gateways to the root, and wait where a link is cut."),
    may("monitor") ? live(page, show) : lacking("monitor"),
    may("all history") && live(page, () => linkChanges(page.signal), 5000),
  ];
}
