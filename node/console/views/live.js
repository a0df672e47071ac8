// Events and alarms as they come.
import { may } from "../lib/caller.js";
import { h, update } from "../lib/dom.js";
import { follow, KEPT } from "../lib/follow.js";
import { address, failure, go } from "../lib/page.js";
import { prefer, preference } from "../lib/preferences.js";
import { alarmList, eventTable, noAlarms } from "../parts/events.js";
import { field, form, submit } from "../parts/forms.js";
import { card, empty, heading, lacking, link } from "../parts/widgets.js";

const SHOWN_ALARMS = 20;
const AGE_EVERY_MS = 5000;

/** @param {Page} page */
export function livePage(page) {
  if (!may("subscribe") && !may("history")) return [heading("Live"), lacking("subscribe")];
  const topic = page.query.topic || "#";
  const alarmTopic = page.query.alarms || preference("alarms");
  /** @type {(() => void)[]} */
  const painters = [];
  let isPaused = false;

  /** @param {string} filter @param {(newestFirst: Stored[]) => Child} render */
  function feed(filter, render) {
    const element = h("div", { "aria-busy": "true" });
    /** @type {() => Child} */
    let current = () => null;
    const paint = () => isPaused || update(element, current());
    const show = (/** @type {() => Child} */ content) => {
      current = content;
      element.removeAttribute("aria-busy");
      paint();
    };
    painters.push(paint);
    follow(filter, page.signal, (events) => show(() => render([...events].reverse())))
      .catch((error) => show(() => h("div", { class: "padded" }, failure(error))));
    return element;
  }

  const paintAll = () => painters.forEach((paint) => paint());
  const ageing = setInterval(paintAll, AGE_EVERY_MS);
  page.signal.addEventListener("abort", () => clearInterval(ageing));
  const pauseButton = h("button", {
    onclick: () => {
      isPaused = !isPaused;
      update(pauseButton, isPaused ? "Resume" : "Pause");
      pauseButton.classList.toggle("primary", isPaused);
      paintAll();
    },
  }, "Pause");

  /** @param {Record<string, string>} values */
  function watch(values) {
    prefer("alarms", values.alarms);
    go(address("live", "", values));
  }

  return [
    heading("Live", `The newest ${KEPT} events, as they come.`, pauseButton),
    form(watch, h("div", { class: "fields" },
      field("Topic filter", "topic",
        { value: page.query.topic, placeholder: "all, or fridge/+/temp" }),
      field("Alarms are under", "alarms", { value: alarmTopic }), submit("Watch"))),
    h("div", { class: "columns side-first" },
      card("Alarms", feed(alarmTopic, (alarms) =>
        alarms.length > 0 ? alarmList(alarms.slice(0, SHOWN_ALARMS)) : noAlarms(alarmTopic)),
      link("Earlier", "history", "", { topic: alarmTopic })),
      card("Events", feed(topic, (events) => events.length > 0 ? eventTable(events)
        : empty("Waiting for events", `Nothing has come under ${topic} yet. In a filter, + ` +
          "stands for one level and # for all the rest.",
        `ebbtide pub fridge/7/temp T=4.5 --url ${location.origin}`)),
      link("Earlier", "history", "", { topic }))),
  ];
}
