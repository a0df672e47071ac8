// Round marks for the axes of plots and time lines.
import { DAY, HOUR, localTime, MINUTE, rounded, SECOND } from "../lib/format.js";

/** @typedef {{at: number, label: string}} Tick */

const TIME_STEPS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((n) => n * unit)),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 7, 14, 28].map((n) => n * DAY),
];

/**
 * The first of 1, 2, 5, 10, 20... that is no smaller.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * They reach from `low` or below to `high` or above.
 * @param {number} low @param {number} high
 */
export function valueTicks(low, high) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  const spread = high / 6 - low / 6;
  const step = roundStep(spread > size * 1e-12 ? spread : size / 10 || 1);
  const first = Math.floor(low / step) - (low === high ? 1 : 0);
  const last = Math.max(Math.ceil(high / step) + (low === high ? 1 : 0), first + 1);
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step)
    .map((at) => ({ at, label: rounded(at, 13) }));
}

/** @param {number} time @param {number} step */
function timeLabel(time, step) {
  const [date, clock] = localTime(time).split("T");
  if (step >= 28 * DAY) return date;
  if (step >= DAY || (step >= MINUTE && clock.startsWith("00:00"))) {
    return new Date(time).toLocaleDateString("en-GB", { day: "numeric", month: "short" });
  }
  return clock.slice(0, step >= MINUTE ? 5 : step >= SECOND ? 8 : 12);
}

/** @param {number} from @param {number} to @param {number} most @returns {Tick[]} */
export function timeTicks(from, to, most) {
  const least = (to - from) / most;
  const step = TIME_STEPS.find((each) => each >= least) ?? roundStep(least / DAY) * DAY;
  const offsetAt = (/** @type {number} */ time) => new Date(time).getTimezoneOffset() * MINUTE;
  const ticks = [];
  for (let local = Math.ceil((from - offsetAt(from)) / step) * step; ; local += step) {
    // Days start at midnight on both sides of a change to summer time.
    const at = local + offsetAt(step >= DAY ? local + offsetAt(from) : from);
    if (at > to) return ticks;
    ticks.push({ at, label: timeLabel(at, step) });
  }
}
