// Plots a series with alarms marked on it. Dragging zooms; pointing or the arrow keys read values.
import { h, svg, update } from "../lib/dom.js";
import { clipped, counted, moment, rounded } from "../lib/format.js";
import { address } from "../lib/page.js";
import { timeTicks, valueTicks } from "./scales.js";

const HEIGHT = 320;
const TOP = 26;
const BOTTOM = HEIGHT - 26;
const MARK_WIDTH = 12;
const MOST_DOTS = 80;

/**
 * @typedef {Series["series"][number]} Line
 * @typedef {{series: Series, alarms: Stored[], from: number, to: number,
 *   zoom: (from: number, to: number) => void}} Subject
 * @typedef {ReturnType<typeof frameOf>} Frame
 */

/** @param {Line} line */
export function lineName(line) {
  return line.topic === undefined ? "all others"
    : clipped([line.source, line.topic].filter(Boolean).join(" · "), 60);
}

/** @param {Line} line @param {number} index */
export function lineClass(line, index) {
  return line.topic === undefined ? "line others" : `line line-${index}`;
}

/** @param {Subject} subject @param {number} width */
function frameOf({ series, from, to }, width) {
  const ticks = valueTicks(Math.min(...series.series.map((line) => line.min)),
    Math.max(...series.series.map((line) => line.max)));
  const [low, high] = [ticks[0].at, ticks[ticks.length - 1].at];
  const left = 14 + 7 * Math.max(...ticks.map((tick) => tick.label.length));
  const right = width - 10;
  return {
    ticks, left, right,
    x: (/** @type {number} */ time) =>
      left + (right - left) * Math.min(1, Math.max(0, (time - from) / (to - from))),
    y: (/** @type {number} */ value) => BOTTOM - (BOTTOM - TOP) * (value - low) / (high - low),
    timeAt: (/** @type {number} */ x) =>
      from + (to - from) * Math.min(1, Math.max(0, (x - left) / (right - left))),
  };
}

/** @param {Subject} subject @param {Frame} frame */
function drawAxes({ from, to }, { ticks, left, right, x, y }) {
  return svg("g", { class: "axes" },
    ticks.map(({ at, label }) => [
      svg("line", { x1: left, x2: right, y1: y(at), y2: y(at) }),
      svg("text", { x: left - 8, y: y(at) + 4, "text-anchor": "end" }, label)]),
    timeTicks(from, to, (right - left) / 84).map(({ at, label }) => [
      svg("line", { x1: x(at), x2: x(at), y1: BOTTOM, y2: BOTTOM + 5 }),
      x(at) < right - 20 &&
        svg("text", { x: x(at), y: BOTTOM + 19, "text-anchor": "middle" }, label)]));
}

/**
 * A silence is a gap, not a straight line.
 * @param {Line} line @param {number} index @param {number} bucket @param {Frame} frame
 */
function drawLine(line, index, bucket, { x, y }) {
  const { points } = line;
  const pauses = points.slice(1).map(([time], i) => time - points[i][0]);
  const usual = [...pauses].sort((a, b) => a - b)[Math.floor(pauses.length * 0.75)] ?? 0;
  const isJoined = (/** @type {number} */ i) => pauses[i] <= 5 * Math.max(usual, bucket);
  const spot = (/** @type {number[]} */ [time, value]) =>
    `${x(time).toFixed(1)} ${y(value).toFixed(1)}`;
  const dots = points.filter((_, i) =>
    points.length <= MOST_DOTS || !(isJoined(i - 1) || isJoined(i)));
  return svg("g", { class: lineClass(line, index) },
    svg("path", { d: points.map((at, i) => `${isJoined(i - 1) ? "L" : "M"}${spot(at)}`).join("") }),
    svg("path", { class: "dots", d: dots.map((at) => `M${spot(at)}h0`).join("") }));
}

/**
 * Alarms that would overlap share a mark, which zooms in.
 * @param {Stored[]} alarms @param {Frame} frame @param {Subject["zoom"]} zoom
 */
function drawAlarms(alarms, { x }, zoom) {
  /** @type {{alarm: Stored, time: number}[][]} */
  const groups = [];
  for (const each of alarms.map((alarm) => ({ alarm, time: Date.parse(alarm.end) }))
    .sort((a, b) => a.time - b.time)) {
    const group = groups.at(-1);
    if (group && x(each.time) - x(group[0].time) < MARK_WIDTH) group.push(each);
    else groups.push([each]);
  }
  return groups.map((group) => {
    const { alarm, time } = group[0];
    const span = group[group.length - 1].time - time;
    const label = `${group.length > 1 ? counted(group.length, "alarm") : alarm.topic} ` +
      `at ${moment(time)}`;
    const onclick = (/** @type {Event} */ event) => {
      if (span === 0) return;
      event.preventDefault();
      zoom(time - span, time + 2 * span);
    };
    const href = address("event", alarm.id);
    return svg("a", { class: "mark", href, "aria-label": label, onclick },
      svg("title", {}, label),
      svg("line", { x1: x(time), x2: x(time), y1: TOP - 8, y2: BOTTOM }),
      svg("path", { d: `M${x(time) - 6} ${TOP - 20}h12l-6 12z` }));
  });
}

/** @param {Line} line @param {number} time */
function nearest(line, time) {
  return line.points.reduce((best, point) =>
    Math.abs(point[0] - time) < Math.abs(best[0] - time) ? point : best);
}

/** @param {Subject} subject @param {number} width @param {HTMLElement} readout */
function draw(subject, width, readout) {
  const lines = subject.series.series;
  const frame = frameOf(subject, width);
  const cursor = svg("g", { class: "cursor" });
  let at = frame.right;
  /** @type {number | undefined} */
  let dragStart;

  /** @param {number} x */
  function point(x) {
    at = Math.min(frame.right, Math.max(frame.left, x));
    const readings = lines.map((line) => nearest(line, frame.timeAt(at)));
    const start = dragStart ?? at;
    update(cursor,
      svg("rect", { x: Math.min(start, at), width: Math.abs(at - start) || 1, y: TOP,
        height: BOTTOM - TOP }),
      readings.map(([time, value], i) => svg("circle",
        { class: lineClass(lines[i], i), cx: frame.x(time), cy: frame.y(value), r: 4 })));
    update(readout, h("span", {}, moment(frame.timeAt(at))), readings.map(([, value], i) =>
      h("span", { class: `swatch ${lineClass(lines[i], i)}` }, rounded(value, 15))));
  }

  const xOf = (/** @type {PointerEvent} */ event) =>
    event.clientX - picture.getBoundingClientRect().left;
  const surface = svg("rect", {
    class: "surface", x: frame.left, y: TOP, width: frame.right - frame.left, height: BOTTOM - TOP,
    onpointermove: (event) => point(xOf(event)),
    onpointerdown: (event) => {
      surface.setPointerCapture(event.pointerId);
      point(dragStart = xOf(event));
    },
    onpointercancel: () => { dragStart = undefined; },
    onpointerup: () => {
      const [start, end] = [dragStart ?? at, at].sort((a, b) => a - b);
      dragStart = undefined;
      if (end - start > 8) subject.zoom(frame.timeAt(start), frame.timeAt(end));
    },
  });
  /** @type {SVGSVGElement} */
  const picture = svg("svg", {
    class: "plot", width, height: HEIGHT, tabindex: 0, role: "group",
    "aria-label": `Plot of ${subject.series.part}. The arrow keys read its values.`,
    onkeydown: (/** @type {KeyboardEvent} */ { key, shiftKey }) => {
      const way = ["ArrowLeft", "", "ArrowRight"].indexOf(key);
      if (way >= 0) point(at + (way - 1) * (shiftKey ? 40 : 4));
    },
  },
  drawAxes(subject, frame),
  lines.map((line, i) => drawLine(line, i, subject.series.bucket_ms, frame)).reverse(),
  drawAlarms(subject.alarms, frame, subject.zoom), cursor, surface);
  return picture;
}

/** @param {Subject} subject @param {AbortSignal} left */
export function plot(subject, left) {
  const readout = h("div", { class: "readout", "aria-live": "polite" },
    h("span", { class: "muted" }, "Drag across the plot to zoom in. ",
      subject.alarms.length > 0 && "A red mark opens its alarm."));
  const holder = h("div", { class: "plot-holder" });
  const observer = new ResizeObserver(() => holder.clientWidth > 0 &&
    holder.replaceChildren(draw(subject, holder.clientWidth, readout)));
  observer.observe(holder);
  left.addEventListener("abort", () => observer.disconnect());
  return h("div", { class: "padded" }, holder, readout);
}
