// Numbers and times for people. Times are in the browser's zone.
import { now } from "./api.js";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** @param {number} value */
export function count(value) {
  return value.toLocaleString("en");
}

/** @param {number} value @param {string} noun */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} value @param {number} digits */
export function rounded(value, digits = 3) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-6)) return value.toPrecision(3);
  const maximumSignificantDigits = Math.max(digits, Math.ceil(Math.log10(size + 1)));
  return value.toLocaleString("en", { maximumSignificantDigits });
}

/** @param {number} value */
export function bytes(value) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(value, 1)) / 10));
  return `${rounded(value / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} ms */
export function duration(ms) {
  /** @type {[number, string][]} */
  const units = [[DAY, "d"], [HOUR, "h"], [MINUTE, "min"], [SECOND, "s"]];
  const [size, unit] = units.find(([each]) => Math.abs(ms) >= each) ?? [1, "ms"];
  return `${rounded(ms / size, 2)} ${unit}`;
}

/** @param {number} ms */
export function signedDuration(ms) {
  return `${ms < 0 ? "−" : ms > 0 ? "+" : ""}${duration(Math.abs(ms))}`;
}

/** @param {number} time */
export function ago(time) {
  const age = now() - time;
  const unit = [DAY, HOUR, MINUTE].find((each) => Math.abs(age) >= each) ?? SECOND;
  const length = duration(Math.floor(Math.abs(age) / unit) * unit);
  return Math.abs(age) < 5 * SECOND ? "just now" : age > 0 ? `${length} ago` : `in ${length}`;
}

/**
 * As 2026-03-01T10:00:00.000, with no zone.
 * @param {number} time
 */
export function localTime(time) {
  return new Date(time - new Date(time).getTimezoneOffset() * MINUTE).toISOString().slice(0, -1);
}

/**
 * The date is left out if it is today's.
 * @param {number} time
 */
export function moment(time, withMilliseconds = false) {
  const [date, clock] = localTime(time).split("T");
  const shown = withMilliseconds ? clock : clock.slice(0, 8);
  return localTime(now()).startsWith(date) ? shown : `${date} ${shown}`;
}

/**
 * One that crosses midnight has both its dates.
 * @param {number} from @param {number} to
 */
export function period(from, to) {
  const [start, end] = [from, to].map((time) => localTime(time).slice(0, 19).split("T"));
  return start[0] === end[0] ? `${moment(from)} to ${end[1]}`
    : `${start.join(" ")} to ${end.join(" ")}`;
}

/** @param {string} text @param {number} most */
export function clipped(text, most) {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

/**
 * The last word of an IRI.
 * @param {string} iri
 */
export function localName(iri) {
  return /[^#/:]+$/.exec(iri)?.[0] ?? iri;
}
