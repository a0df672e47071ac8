// Who is delivered to, how far each lags, and why.
import { json, pathOf, post } from "../lib/api.js";
import { may } from "../lib/caller.js";
import { h } from "../lib/dom.js";
import { count, localName } from "../lib/format.js";
import { live } from "../lib/page.js";
import { action, aside, badge, card, empty, heading, link, table } from "../parts/widgets.js";

const KINDS = new Map([["webhook", "Webhook"], ["reader", "Reader"], ["soap", "SOAP"],
  ["xml", "ALE reports"], ["mqtt", "MQTT"], ["kafka", "Kafka"]]);

/** @param {Subscription} subscription */
export function subscriberOf({ kind, url = "", name, description, hid }) {
  if (kind === "postgresql") return "PostgreSQL";
  if (kind === "kafka") return `the Kafka topic “${url.slice(url.lastIndexOf("/") + 1)}”`;
  return url || (name ?? description ?? hid);
}

/** @param {Subscription} subscription */
function describe(subscription) {
  const { kind, url = "", topic, format, class: iri } = subscription;
  if (kind === "postgresql") return ["PostgreSQL", aside("A copy of all history, at ", url)];
  const [, brokers, kafkaTopic] = /^kafka:\/\/(.*)\/(.*)/.exec(url) ?? [];
  return [kafkaTopic ? `Kafka topic “${kafkaTopic}”` : subscriberOf(subscription),
    aside(`${KINDS.get(kind) ?? kind} for `, h("code", {}, topic),
      iri && ` of the class ${localName(iri)}`, format && ", as CloudEvents"),
    brokers && aside(brokers.replace(/,/g, ", "))];
}

/** @param {Subscription} subscription */
export function isFailing({ state }) {
  return state === "retrying" || state === "rejecting";
}

/** @param {Subscription} subscription */
function trouble(subscription) {
  const { id, kind, last_error, failures, blocked_on: event } = subscription;
  const path = (/** @type {string} */ verb) => pathOf("subscriptions", String(id), verb);
  const mayAct = may("admin") || !may("monitor"); // Others see only their own.
  return h("div", { class: "stack tight" },
    last_error && h("div", {}, last_error, failures > 0 &&
      aside(`Failed attempts: ${count(failures)}. `, event && link("The event", "event", event))),
    isFailing(subscription) && mayAct && h("div", { class: "row" },
      action("Retry now", () => post(path("retry")).then(() => "It is being tried again.")),
      event && kind !== "postgresql" && action("Skip event",
        () => post(path("skip"), { event }).then(() => "It is skipped."),
        { kind: "danger", ask: `This subscriber will never get the event ${event}. Skip it?` })));
}

/** @param {AbortSignal} signal */
async function show(signal) {
  /** @type {Subscription[]} */
  const all = await json("subscriptions", { signal });
  all.sort((a, b) => Number(isFailing(b)) - Number(isFailing(a)));
  return card("Subscribers", all.length === 0 ? empty("Nobody has subscribed",
    "A subscriber gets each event under its filter, in order, however long it is away.",
    `ebbtide sub 'alarm/#' --name duty --url ${location.origin}`)
    : table(all, (each) => each.id, {
      Subscriber: describe,
      State: (each) => [badge(each.state),
        each.skipped > 0 && aside(`${count(each.skipped)} skipped`),
        each.expired > 0 && aside(`${count(each.expired)} expired`)],
      "Lag in events": (each) => each.backlog,
      Delivered: (each) => each.delivered,
      "Last error": (each) => (each.last_error || isFailing(each)) && trouble(each),
    }));
}

/** @param {Page} page */
export function subscriptions(page) {
  return [heading("Subscriptions", "Events wait here for as long as a subscriber is away."),
    live(page, () => show(page.signal))];
}
