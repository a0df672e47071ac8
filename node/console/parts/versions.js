// A document's versions: how each differs from the one in force, and going back to it.
import { json, pathOf } from "../lib/api.js";
import { may } from "../lib/caller.js";
import { h, update } from "../lib/dom.js";
import { go } from "../lib/page.js";
import { comparison } from "./code.js";
import { action, aside, badge, card, clockTime, table } from "./widgets.js";

/** @param {RuleDocument} version */
export function originOf({ origin, from, author }) {
  return origin === "push" ? author
    : h("span", { title: from }, origin === "file" ? "a file" : from);
}

/** @param {RuleDocument} current @param {string | undefined} to @param {AbortSignal} signal */
export async function versionsCard(current, to, signal) {
  const { name } = current;
  const isRemoved = current.state === "removed";
  const base = isRemoved ? 0 : current.version;
  /** @type {RuleDocument[]} */
  const versions = await json(pathOf("documents", name, "versions"), { query: { to }, signal });
  const changes = h("div", { role: "status" });

  /** @param {number} version */
  async function compare(version) {
    const { text } = await json(pathOf("documents", name), { query: { version, to } });
    update(changes, h("div", { class: "padded" }, aside(`What version ${version} would change:`)),
      comparison(isRemoved ? "" : current.text, text));
    changes.scrollIntoView({ block: "nearest" });
  }

  /** @param {number} version */
  async function rollBack(version) {
    await json(pathOf("documents", name, "rollback"),
      { method: "POST", query: { version, to, base } });
    go(location.hash);
    return `Version ${version} of ${name} is back.`;
  }

  async function remove() {
    await json(pathOf("documents", name), { method: "DELETE", query: { to, base } });
    go(location.hash);
    return `${name} is removed.`;
  }

  return card("Versions", [table(versions, (each) => each.version, {
    Version: (each) => [`${each.version} `, each.state !== "earlier" && badge(each.state)],
    Saved: (each) => clockTime(each.stored),
    From: originOf,
    Actions: ({ version }) => version !== base && h("div", { class: "row" },
      action("Compare", () => compare(version)),
      may("admin") && action("Roll back", () => rollBack(version),
        { ask: `Put version ${version} of ${name} back in force?` })),
  }), changes], may("admin") && !isRemoved && action("Remove", remove,
    { kind: "danger", ask: `Remove ${name}? It stops running, but its versions are kept.` }));
}
