// Edits one document of rules or Turtle. The node checks it as it is typed.
import { hasStatus, json, pathOf, post } from "../lib/api.js";
import { may } from "../lib/caller.js";
import { h, update } from "../lib/dom.js";
import { address, go, live, messageOf } from "../lib/page.js";
import { backtestCard } from "../parts/backtest.js";
import { editor } from "../parts/code.js";
import { field } from "../parts/forms.js";
import { versionsCard } from "../parts/versions.js";
import { action, card, heading, link, notice } from "../parts/widgets.js";

const CHECK_AFTER_MS = 400;
const EXAMPLE = `rule new_rule per source
  when r: "fridge/+/temp" (T > 8)
  cooldown 10m
  then emit "alarm/warm" (T = r.T)
end
`;

/** @typedef {{name: string, text: string, base: number}} Draft `base` is 0 for a new document. */

/**
 * A draft outlasts a look at another page, and a sign-in.
 * @param {Page} page
 */
function draftKeeper({ subject, query }) {
  const key = `ebbtide.draft ${subject} ${query.to ?? ""}`;
  return {
    /** @returns {Draft | null} */
    read: () => JSON.parse(sessionStorage.getItem(key) ?? "null"),
    keep: (/** @type {Draft} */ draft) => sessionStorage.setItem(key, JSON.stringify(draft)),
    drop: () => sessionStorage.removeItem(key),
  };
}

/** @param {unknown} error @param {string} name */
function mistakeIn(error, name) {
  if (!hasStatus(error, 400)) return undefined;
  const { file, line, column = 1, message = "" } = error.body;
  return line && (file === name || file === `${name}.ebb`) ? { line, column, message } : undefined;
}

/** @param {Page} page @param {RuleDocument} [stored] */
function workbench(page, stored) {
  const drafts = draftKeeper(page);
  const kept = drafts.read();
  const start = kept ?? { name: stored?.name ?? "new.ebb", text: stored?.text ?? EXAMPLE,
    base: stored && stored.state !== "removed" ? stored.version : 0 };
  const verdict = h("div", { id: "verdict", class: "verdict", role: "status" });
  const pad = editor(start.text, !may("admin"), onChange);
  const naming = h("div", { class: "padded fields", oninput: onChange },
    field("Name", "name", { value: start.name }),
    field("For the node or role", "to", { value: page.query.to, placeholder: "this node" }));
  const typed = (/** @type {number} */ i) => naming.querySelectorAll("input")[i].value.trim();
  const draft = () => ({ name: typed(0), text: pad.text(), base: start.base });
  const target = () => typed(1) || undefined;
  let changes = 0;

  /** @param {unknown} error */
  function blame(error) {
    const mistake = mistakeIn(error, draft().name);
    pad.mark(mistake);
    update(verdict, notice("bad", !mistake ? messageOf(error) : [
      h("button", { class: "link", onclick: () => pad.goTo(mistake) },
        `Line ${mistake.line}, column ${mistake.column}`), `: ${mistake.message}`]));
  }

  async function check() {
    const checked = changes;
    try {
      const reply = await post("documents", { documents: [draft()], to: target(), dry_run: true });
      if (checked !== changes) return;
      update(verdict, reply.documents[0].change === "unchanged"
        ? notice("plain", "This is the version in force.")
        : notice("good", "No errors. It is not saved yet."));
    } catch (error) {
      if (checked === changes) blame(error);
    }
  }

  function onChange() {
    const change = ++changes;
    setTimeout(() => change === changes && !page.signal.aborted && check(), CHECK_AFTER_MS);
    drafts.keep(draft());
  }

  async function save() {
    const reply = await post("documents", { documents: [draft()], to: target() }).catch((error) => {
      blame(error);
      throw new Error("It was not saved. The rules run as before.");
    });
    const { name, version } = reply.documents[0];
    drafts.drop();
    go(address("documents", name, { to: target() }));
    return `Version ${version} of ${name} is ${target() ? `sent to ${target()}` : "in force"}.`;
  }

  async function discard() {
    drafts.drop();
    go(location.hash);
  }

  if (!may("admin")) return card("Text", pad.element);
  check();
  return [
    kept && kept.text !== stored?.text && notice("warn", "This is your unsaved draft."),
    stored?.origin === "file" && notice("plain", `It was read from ${stored.from}. Saving does ` +
      "not change that file, and the next change to the file replaces what you save."),
    card("Text", [!stored && naming, pad.element, verdict],
      action("Discard changes", discard, { ask: "Discard what you have typed?" }),
      action("Save", save, { kind: "primary" })),
    stored?.kind !== "ontology" && backtestCard(draft, blame),
  ];
}

/** @param {Page} page */
export function editing(page) {
  const { subject, query: { to }, signal } = page;

  async function show() {
    if (!subject) return workbench(page);
    /** @type {RuleDocument} */
    const stored = await json(pathOf("documents", subject), { query: { to }, signal });
    if (stored.name !== subject) { // A rule's name gives that rule alone, which must not be saved.
      location.replace(address("documents", stored.name, { to }));
      return undefined;
    }
    return [stored.problem && notice("bad", `It does not run: ${stored.problem}`),
      stored.state === "removed" && notice("warn", "It was removed. Restore a version below."),
      workbench(page, stored), await versionsCard(stored, to, signal)];
  }

  return [heading(subject || "New rule", [to && `For ${to}. `, link("All rules", "rules")]),
    live(page, show, Infinity)];
}
