// Tries a draft over stored history, which changes nothing.
import { post } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { eventTable } from "./events.js";
import { choice } from "./forms.js";
import { periodOf, RANGES } from "./search_form.js";
import { action, aside, card, notice, table } from "./widgets.js";

const SHOWN_EVENTS = 20;

/** @param {Backtest} result */
function outcome({ read, truncated, rules, derived, events, warnings }) {
  return [
    h("div", { class: "padded stack tight" },
      notice("plain", `Over ${truncated ? "the newest " : ""}${counted(read, "event")}, it would ` +
        `have emitted ${counted(derived, "event")}.`,
      derived > events.length && ` The first ${events.length} are below.`),
      warnings.map((warning) => notice("warn", warning))),
    table(rules, (rule) => rule.name,
      { Rule: (rule) => rule.name, Matches: (rule) => rule.matches }),
    events.length > 0 && eventTable(events, false),
  ];
}

/** @param {() => {name: string, text: string}} draft @param {(error: unknown) => void} blame */
export function backtestCard(draft, blame) {
  const results = h("div", { role: "status" }, h("div", { class: "padded" },
    aside("See what this text would have raised from history. Nothing is saved or called.")));
  const range = choice("Over", "range", RANGES.map(([name, words]) => [name, words]), "24h");

  async function run() {
    const { name, text } = draft();
    const period = periodOf(range.querySelector("select")?.value);
    update(results, outcome(await post("backtest",
      { documents: [{ name, text }], ...period, limit: SHOWN_EVENTS }).catch((error) => {
      blame(error);
      throw error;
    })));
  }

  return card("Backtest", results, h("div", { class: "inline" }, range), action("Backtest", run));
}
