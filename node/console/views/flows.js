// Runs of flows with their steps, calls that wait, and starting a flow by hand.
import { json, pathOf, post } from "../lib/api.js";
import { may } from "../lib/caller.js";
import { h } from "../lib/dom.js";
import { counted, duration } from "../lib/format.js";
import { address, go, live } from "../lib/page.js";
import { listing } from "../parts/code.js";
import { brief } from "../parts/events.js";
import { field, form, submit } from "../parts/forms.js";
import { action, age, aside, badge, card, clockTime, empty, facts, heading, lacking, link, notice,
  perform, table } from "../parts/widgets.js";

const EXAMPLE = `flow quarantine(batch)
  step call erp.holdBatch(id = batch) undo erp.releaseBatch(id = batch)
  step emit "business/quarantined" (batch = batch)
end`;

/** @param {Run} run */
function lengthOf({ started, ended }) {
  return ended && duration(Date.parse(ended) - Date.parse(started));
}

/** @param {Run[]} runs */
function runTable(runs) {
  return table(runs, (run) => run.id, {
    Flow: (run) => [link(run.flow, "flows", run.id), aside(brief(run.arguments))],
    State: (run) => [badge(run.state), " ", run.step && h("code", {}, run.step),
      aside(run.error ?? run.last_error)],
    Started: (run) => [clockTime(run.started), aside(run.rule ? `by ${run.rule}` : "by hand")],
    Took: lengthOf,
  });
}

/** @param {WaitingCall[]} calls */
function callTable(calls) {
  return table(calls, (call) => call.id, {
    Call: (call) => [link(`${call.service}.${call.operation}`, "event", call.id),
      aside(brief(call.arguments))],
    Asked: (call) => [age(call.requested), call.expires && aside("expires ", age(call.expires))],
    "Last error": (call) => call.last_error &&
      [call.last_error, aside(counted(call.attempts, "attempt"))],
    Actions: (call) => may("admin") && action("Cancel",
      () => post(pathOf("calls", call.id, "cancel")),
      { kind: "danger", ask: `Cancel the call of ${call.service}.${call.operation}?` }),
  });
}

/**
 * What is typed as a plain number is one; 007 stays text.
 * @param {string} text
 */
function argumentOf(text) {
  return text !== "" && Number.isFinite(Number(text)) && String(Number(text)) === text
    ? Number(text) : text;
}

/** @param {FlowDefinition} flow */
function starter({ name, parameters, definition }) {
  const start = (/** @type {Record<string, string>} */ values, /** @type {Element} */ sent) =>
    perform(sent, async () => {
      const run = await post(pathOf("flows", name, "start"),
        Object.fromEntries(parameters.map((key) => [key, argumentOf(values[key])])));
      go(address("flows", run.id));
    });
  return h("details", { class: "padded divided", "data-key": name }, h("summary", {}, name),
    h("div", { class: "stack tight" }, listing(definition),
      may("admin") && form(start, h("div", { class: "fields" },
        parameters.map((key) => field(key, key, { required: true })), submit("Start")))));
}

/** @param {AbortSignal} signal */
async function listAll(signal) {
  /** @type {[Run[], WaitingCall[], FlowDefinition[]]} */
  const [runs, calls, defined] = await Promise.all([json("flows", { signal }),
    json("calls", { signal }), json("flow-definitions", { signal })]);
  return [
    card("Runs", runs.length > 0 ? runTable(runs) : defined.length > 0
      ? empty("No flow has run", "A rule starts one with “run”, or you can below.")
      : empty("No flows yet", ["A flow is a series of steps that survives a restart, and is " +
        "undone if one fails. Write it ", link("beside your rules", "documents"), "."], EXAMPLE)),
    calls.length > 0 && card("Calls that are not finished", callTable(calls)),
    defined.length > 0 && card("Defined flows", defined.map(starter)),
  ];
}

/** @param {string} id @param {AbortSignal} signal */
async function showRun(id, signal) {
  /** @type {Run} */
  const run = await json(pathOf("flows", id), { signal });
  const problem = run.error ?? run.last_error;
  return [
    problem && notice(run.error ? "bad" : "warn", run.step && `${run.step}: `, problem),
    card(run.flow, facts([
      ["State", badge(run.state)],
      ["Arguments", brief(run.arguments)],
      ["Started", [clockTime(run.started), " ", link("Why?", "event", run.id)]],
      ["By the rule", run.rule && link(run.rule, "rules", run.rule)],
      ["Took", lengthOf(run)],
    ]), run.state === "running" && may("admin") &&
      action("Cancel", () => post(pathOf("flows", id, "cancel")).then(() => "It is cancelled."),
        { kind: "danger", ask: "Cancel this run? The steps that it has done are undone." })),
    card("Steps", table([...run.steps.entries()], ([i]) => i, {
      Step: ([i, step]) => [`${i + 1}. `, h("code", {}, step.action),
        step.undo && aside("undo: ", h("code", {}, step.undo))],
      State: ([, step]) => badge(run.ended && step.state === "pending" ? "not run" : step.state),
      Result: ([, step]) => step.error ?? brief(step.results),
    })),
    card("Text", listing(run.definition)),
  ];
}

/** @param {Page} page */
export function flows(page) {
  const { subject, signal } = page;
  return [
    subject ? heading("Run of a flow", link("All flows", "flows")) : heading("Flows"),
    may("all history") ? live(page, () => subject ? showRun(subject, signal) : listAll(signal))
      : lacking("history of every topic"),
  ];
}
