// The small pieces that every view is made of.
import { h } from "../lib/dom.js";
import { ago, count, moment } from "../lib/format.js";
import { address, messageOf, refresh } from "../lib/page.js";

/** @type {Record<string, Tone | undefined>} */
const TONES = Object.fromEntries(Object.entries({
  good: ["up", "running", "idle", "delivering", "succeeded", "done", "reachable"],
  warn: ["joining", "paused", "retrying", "waiting", "undoing", "changed", "withheld",
    "loading", "warming", "replaying"],
  bad: ["down", "cut", "stopped", "rejecting", "failed", "undo-failed", "refused", "set aside",
    "vacant"],
}).flatMap(([tone, states]) => states.map((state) => [state, /** @type {Tone} */ (tone)])));

/** @param {string} state @param {Tone} [tone] */
export function badge(state, tone = TONES[state] ?? "plain") {
  return h("span", { class: `badge ${tone}` }, state);
}

/** @param {string} title @param {Child} [about] @param {Child[]} actions */
export function heading(title, about, ...actions) {
  return h("header", { class: "heading" },
    h("div", {}, h("h1", { tabindex: -1 }, title), about && h("p", { class: "muted" }, about)),
    h("div", { class: "row" }, actions));
}

/** @param {string} title @param {Child} content @param {Child[]} beside */
export function card(title, content, ...beside) {
  return h("section", { class: "card", "data-key": title, "aria-label": title },
    h("header", {}, h("h2", {}, title), h("div", { class: "row" }, beside)), content);
}

/** @param {string} title @param {Child} advice @param {string} [example] */
export function empty(title, advice, example) {
  return h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, advice),
    example && h("pre", {}, example));
}

/** @param {Tone} tone @param {Child[]} content */
export function notice(tone, ...content) {
  return h("p", { class: `notice ${tone}` }, content);
}

/** @param {string} right */
export function lacking(right) {
  return empty("Your token does not allow this", `It needs the right “${right}”.`);
}

/** @param {Child[]} content */
export function aside(...content) {
  return h("div", { class: "muted small" }, content);
}

/** @param {Child} label @param {Parameters<typeof address>} target */
export function link(label, ...target) {
  return h("a", { href: address(...target) }, label);
}

/** @param {Child} label @param {Parameters<typeof address>} target */
export function linkButton(label, ...target) {
  return h("a", { class: "button", href: address(...target) }, label);
}

/** @param {string} time */
export function clockTime(time, withMilliseconds = false) {
  return h("time", { datetime: time, title: time }, moment(Date.parse(time), withMilliseconds));
}

/** @param {string} time */
export function age(time) {
  return h("time", { datetime: time, title: moment(Date.parse(time)) }, ago(Date.parse(time)));
}

/** @param {[string, Child][]} pairs Those with nothing to show are left out. */
export function facts(pairs) {
  return h("dl", { class: "facts" }, pairs.filter(([, value]) => value || value === 0)
    .map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

/** @param {[label: string, value: string, note?: Child][]} figures */
export function tiles(figures) {
  return h("dl", { class: "tiles" }, figures.map(([label, value, note]) =>
    h("div", {}, h("dt", {}, label), h("dd", {}, value),
      note && h("dd", { class: "note" }, note))));
}

/**
 * At phone width each row becomes a block, with the columns' titles beside its cells.
 * @template Row
 * @param {Row[]} rows @param {(row: Row) => string | number} keyOf
 * @param {Record<string, (row: Row) => Child>} columns By title. A number is set to the right.
 * @param {"events" | "figures"} [kind] These have a closer layout at phone width.
 */
export function table(rows, keyOf, columns, kind) {
  const titles = Object.keys(columns)
    .filter((title) => title !== "Actions" || rows.some(columns[title]));
  const cells = rows.map((row) => titles.map((title) => columns[title](row)));
  const classes = titles.map((_, i) => cells.some((row) => typeof row[i] === "number") && "number");
  return h("table", { class: kind },
    h("thead", {}, h("tr", {}, titles.map((title, i) =>
      h("th", { scope: "col", class: classes[i] }, title)))),
    h("tbody", {}, rows.map((row, at) => h("tr", { "data-key": keyOf(row) },
      cells[at].map((cell, i) => h("td", { "data-title": titles[i], class: classes[i] },
        h("div", {}, typeof cell === "number" ? count(cell) : cell)))))));
}

export const toasts = h("div", { class: "toasts", role: "status" });

/**
 * Does something for the user, and says how it went. It is not started twice.
 * @param {Element} control @param {() => Promise<string | void>} act Gives what to say.
 */
export async function perform(control, act) {
  if (control.classList.contains("working")) return;
  control.classList.add("working");
  const toast = await act().then((news) => news && notice("good", news),
    (error) => notice("bad", messageOf(error)));
  control.classList.remove("working");
  refresh();
  if (!toast) return;
  toasts.replaceChildren(toast);
  setTimeout(() => toast.remove(), toast.classList.contains("bad") ? 15000 : 5000);
}

/**
 * @param {string} label @param {() => Promise<string | void>} act
 * @param {{ask?: string, kind?: "primary" | "danger"}} options `ask` is a question to confirm.
 */
export function action(label, act, { ask, kind } = {}) {
  /** @param {Event} event */
  const onclick = ({ currentTarget }) =>
    (!ask || confirm(ask)) && perform(/** @type {Element} */ (currentTarget), act);
  return h("button", { type: "button", class: kind, "data-key": label, onclick }, label);
}
