// Searching the history: a plot of one part with the alarms on it, the events, and their export.
import { ignoring, lines, now, whole } from "../lib/api.js";
import { may } from "../lib/caller.js";
import { h, update } from "../lib/dom.js";
import { counted, duration, localTime, period, rounded, SECOND } from "../lib/format.js";
import { address, go, live } from "../lib/page.js";
import { preference } from "../lib/preferences.js";
import { eventTable } from "../parts/events.js";
import { field, form } from "../parts/forms.js";
import { lineClass, lineName, plot } from "../parts/plot.js";
import { between, periodOf, searchForm } from "../parts/search_form.js";
import { action, aside, card, empty, heading, lacking, link, linkButton, notice, table }
  from "../parts/widgets.js";

const PAGE_EVENTS = 50;
const MOST_ALARMS = 1000;
const USUAL_RANGE = "24h";
const FORMATS = [["CSV", "csv", "csv"], ["JSON Lines", "jsonl", "jsonl"],
  ["Turtle", "turtle", "ttl"]];

/** @typedef {Record<string, string | undefined>} Selection The parameters of the node's search. */

/**
 * The commonest first, but names and serial numbers last.
 * @param {Stored[]} events
 */
export function numericParts(events) {
  /** @type {Map<string, number>} */
  const weights = new Map();
  for (const [key, text] of events.flatMap((event) => event.parts)) {
    if (text.trim() === "" || !Number.isFinite(Number(text))) continue;
    weights.set(key, (weights.get(key) ?? 0) + (/^0\d|^\d{10}/.test(text) ? 0.001 : 1));
  }
  return [...weights].sort((a, b) => b[1] - a[1]).map(([key]) => key);
}

/** @param {Selection} selection @param {string} format @param {string} suffix */
async function download(selection, format, suffix) {
  const events = await whole("events", { query: { ...selection, format, limit: 0 } });
  // Without a byte order mark, Excel misreads what is not ASCII.
  const file = new Blob([format === "csv" ? "\ufeff" : "", events]);
  const href = URL.createObjectURL(file);
  const stamp = localTime(now()).slice(0, 19).replace(/:/g, "");
  h("a", { href, download: `ebbtide-${stamp}.${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60 * SECOND);
}

/** @param {Series} series @param {Stored[]} alarms */
function legend(series, alarms) {
  const shown = series.series.reduce((sum, line) => sum + line.points.length, 0);
  const count = series.series.reduce((sum, line) => sum + line.count, 0);
  return [
    table([...series.series.entries()], ([i]) => i, {
      Line: ([i, line]) => h("span", { class: `swatch ${lineClass(line, i)}` }, lineName(line)),
      Lowest: ([, line]) => rounded(line.min, 15),
      Mean: ([, line]) => rounded(line.mean, 4),
      Highest: ([, line]) => rounded(line.max, 15),
      Readings: ([, line]) => line.count,
    }, "figures"),
    h("div", { class: "padded" }, aside(`${counted(count, "reading")}. `,
      shown < count &&
        `Each line shows its lowest and highest of every ${duration(series.bucket_ms)}. `,
      series.not_numeric > 0 && `Not a number: ${counted(series.not_numeric, "value")}. `,
      alarms.length === MOST_ALARMS ? `Only the newest ${counted(MOST_ALARMS, "alarm")} are marked.`
        : `${counted(alarms.length, "alarm")} under ${preference("alarms")}.`)),
  ];
}

/** @param {Page} page @param {Selection} selection @param {string} part @param {number} width */
async function plotted({ query, signal }, selection, part, width) {
  const points = 2 * Math.max(width, 500);
  /** @type {Series} */
  const series = JSON.parse(
    await (await whole("series", { query: { ...selection, part, points }, signal })).text());
  if (series.count === 0) return empty("Nothing to plot", `No number is called ${part} here.`);

  // A named range is cut down to its readings; one that was chosen by hand is shown whole.
  const { earliest: first, latest: last } = series;
  /** @type {Stored[]} */
  const alarms = await lines("events", { signal, query: { topic: preference("alarms"),
    source: selection.source, since: query.since || new Date(first).toISOString(),
    until: query.until || new Date(last + Math.max((last - first) / 4, SECOND)).toISOString(),
    last: MOST_ALARMS } }).catch(ignoring(403)) ?? [];
  const marked = new Set(alarms.map((alarm) => alarm.topic)); // They often repeat the reading.
  const readings = series.series.filter((line) => !marked.has(line.topic ?? ""));
  if (readings.length > 0) series.series = readings;
  const from = Date.parse(query.since ?? "") || first - (first === last ? SECOND : 0);
  const to = Math.max(from + 1, Date.parse(query.until ?? "") ||
    Math.max(last + (first === last ? SECOND : 0), ...alarms.map(({ end }) => Date.parse(end))));

  const placeOf = (/** @type {number} */ start, /** @type {number} */ end) =>
    ({ ...query, range: "", before: "", part, ...between(start, end) });
  const move = (/** @type {string} */ label, /** @type {number[]} */ [early, late]) =>
    linkButton(label, "history", "", placeOf(from + early * (to - from), to + late * (to - from)));
  return [
    h("div", { class: "padded row spread flush" },
      h("span", { class: "muted" }, period(from, to)),
      h("div", { class: "row" }, move("Earlier", [-0.5, -0.5]), move("Zoom in", [0.25, -0.25]),
        move("Zoom out", [-0.5, 0.5]), move("Later", [0.5, 0.5]))),
    plot({ series, from, to, alarms: alarms.filter(({ end }) => Date.parse(end) <= to),
      zoom: (start, end) => go(address("history", "", placeOf(start, end))) }, signal),
    legend(series, alarms),
  ];
}

/** @param {Page} page @param {Selection} selection @param {Stored[]} events */
function plotCard(page, selection, events) {
  const keys = numericParts(events);
  const part = page.query.part || keys[0];
  const choose = (/** @type {string} */ key) => ({ ...page.query, part: key });
  return card(part ? `Plot of ${part}` : "Plot",
    part ? live(page, (element) => plotted(page, selection, part, element.clientWidth), Infinity)
      : empty("Nothing to plot", "These events have no numeric part."),
    keys.filter((key) => key !== part).slice(0, 5)
      .map((key) => linkButton(key, "history", "", choose(key))),
    form((values) => go(address("history", "", choose(values.part))), h("div", { class: "inline" },
      field("Another part", "part", { list: "parts", size: 8 }),
      h("datalist", { id: "parts" }, keys.map((value) => h("option", { value }))))));
}

/** @param {Page} page @param {Selection} selection @param {Stored[]} found One more than a page. */
function listCard({ query }, selection, found) {
  const events = found.slice(-PAGE_EVENTS).reverse();
  return card("Events, newest first", [
    eventTable(events),
    h("div", { class: "padded row" },
      query.before && linkButton("Newest", "history", "", { ...query, before: "" }),
      found.length > PAGE_EVENTS
        ? linkButton("Older", "history", "", { ...query, before: events[events.length - 1].id })
        : aside("There are no older ones."))],
  h("span", { class: "muted small" }, "Export all as"),
  FORMATS.map(([label, format, suffix]) =>
    action(label, () => download(selection, format, suffix))));
}

/** @param {Page} page */
export function historyPage(page) {
  if (!may("history")) return [heading("History"), lacking("history")];
  const { query, signal } = page;
  const { topic, text, source, where, since, until, before } = query;
  const range = since || until ? "between" : query.range ?? USUAL_RANGE;
  const filters = { topic, text, source, where, class: query.class };
  const search = h("div", {}, searchForm(query, range));

  /** @param {Selection} selection */
  const newest = (selection) =>
    lines("events", { query: { ...selection, before, last: PAGE_EVENTS + 1 }, signal });

  async function results() {
    /** @type {Selection} */
    let selection = { ...filters, ...(range === "between" ? { since, until } : periodOf(range)) };
    let found = await newest(selection);
    const widens = found.length === 0 && range === USUAL_RANGE && !query.range;
    if (widens) found = await newest(selection = filters);
    if (found.length === 0) {
      return card("Events", empty("No events match", widens || range === "all"
        ? "Try fewer conditions, or a wider filter: + stands for one level, and # for all the rest."
        : link("Search all time", "history", "", { ...filters, part: query.part, range: "all" })));
    }
    if (widens) update(search, searchForm(query, "all"));
    return [widens && notice("plain", "Nothing matches in the last 24 hours, so this is all time."),
      plotCard(page, selection, found), listCard(page, selection, found)];
  }

  return [heading("History"), search, live(page, results, Infinity)];
}
