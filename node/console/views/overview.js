// The first page: what needs attention, the newest alarms, and the network.
import { ignoring, json, lines } from "../lib/api.js";
import { may } from "../lib/caller.js";
import { h } from "../lib/dom.js";
import { bytes, count, duration, rounded } from "../lib/format.js";
import { live } from "../lib/page.js";
import { preference } from "../lib/preferences.js";
import { alarmList, noAlarms } from "../parts/events.js";
import { networkPicture } from "../parts/network_picture.js";
import { card, empty, heading, lacking, link, notice, tiles } from "../parts/widgets.js";
import { concerns } from "./concerns.js";

const MOST_CONCERNS = 6;
const RATE_SAMPLES = 5;

/** Gives a function from the node's status to its events a second, lately. */
function rateMeter() {
  /** @type {{at: number, total: number}[]} */
  let samples = [];
  return (/** @type {Status} */ node) => {
    const last = { at: performance.now(), total: node.events + node.removed_events };
    samples = [...samples, last].slice(-RATE_SAMPLES);
    const seconds = (last.at - samples[0].at) / 1000;
    return seconds >= 1 ? rounded(Math.max(0, last.total - samples[0].total) / seconds, 2) : "…";
  };
}

/** @param {Status} node @param {Peer[]} peers @param {string} rate */
function figures(node, peers, rate) {
  const members = peers.filter((peer) => peer.state !== "revoked");
  const reached = members.filter((peer) => peer.state !== "down");
  return tiles([
    ["Events a second", rate, `${count(node.events)} stored`],
    ["Nodes in reach", `${reached.length || 1} of ${members.length || 1}`,
      `this one is ${node.role}`],
    ["Storage", bytes(node.used_bytes), `of ${bytes(node.quota_bytes)}`],
    ["Running for", duration(node.uptime_seconds * 1000), `version ${node.version}`],
  ]);
}

function firstSteps() {
  return empty("No events yet", ["Publish one, and watch it arrive under ", link("Live", "live"),
    "."], `ebbtide pub fridge/7/temp source=logger-7 T=4.5 --url ${location.origin}`);
}

/** @param {Page} page */
export function overview(page) {
  const { signal } = page;
  const rateOf = rateMeter();
  /** @type {Promise<Peer[]>} */
  let survey;

  async function health() {
    survey = json("peers", { query: { survey: 1 }, signal });
    const [node, peers] = await Promise.all([json("status", { signal }), survey]);
    const all = await concerns(node, peers, signal);
    return [
      h("div", { class: "concerns", role: "status" }, all.slice(0, MOST_CONCERNS),
        all.length > MOST_CONCERNS && h("details", {},
          h("summary", {}, `And ${all.length - MOST_CONCERNS} more`),
          h("div", { class: "concerns" }, all.slice(MOST_CONCERNS))),
        all.length === 0 && notice("good", "Links, rules, deliveries and storage are in order.")),
      figures(node, peers, rateOf(node)),
      node.events === 0 && card("First steps", firstSteps()),
    ];
  }

  /** @param {HTMLElement} element */
  async function picture(element) {
    const peers = await survey;
    return peers.length > 0 && card("Network",
      h("div", { class: "padded" }, networkPicture(peers, element.clientWidth - 34)),
      link("Details", "network"));
  }

  async function alarms() {
    const topic = preference("alarms");
    const found = may("history") &&
      await lines("events", { query: { topic, last: 5 }, signal }).catch(ignoring(403));
    return card("Newest alarms", !found ? lacking(`history of ${topic}`)
      : found.length > 0 ? alarmList(found.reverse()) : noAlarms(topic),
    link("Watch live", "live"));
  }

  return [heading("Overview"), may("monitor") && live(page, health), live(page, alarms),
    may("monitor") && live(page, picture)];
}
