// Calls the node's routes, with the user's token.
import { parse } from "./json.js";

const TOKEN = "ebbtide.token";
const CLOCK_TOLERANCE_MS = 5000; // The Date header has whole seconds, and is late on a slow link.

/**
 * @typedef {Record<string, string | number | undefined>} Query
 * @typedef {{method?: string, query?: Query, body?: object, signal?: AbortSignal}} Call
 */

export class Problem extends Error {
  /**
   * @param {number} status 0 if there was no answer.
   * @param {{detail: string, file?: string, line?: number, column?: number, message?: string}} body
   */
  constructor(status, body) {
    super(body.detail);
    this.status = status;
    this.body = body;
  }
}

/** @param {unknown} error @param {number[]} statuses @returns {error is Problem} */
export function hasStatus(error, ...statuses) {
  return error instanceof Problem && statuses.includes(error.status);
}

/**
 * For a `catch`: gives undefined for these statuses.
 * @param {number[]} statuses
 */
export function ignoring(...statuses) {
  return (/** @type {unknown} */ error) => {
    if (!hasStatus(error, ...statuses)) throw error;
    return undefined;
  };
}

export function token() {
  return sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);
}

/** @param {string | null} secret @param {boolean} lasting Whether it outlives the tab. */
export function setToken(secret, lasting = false) {
  sessionStorage.removeItem(TOKEN);
  localStorage.removeItem(TOKEN);
  if (secret) (lasting ? localStorage : sessionStorage).setItem(TOKEN, secret);
}

let clockOffset = 0;

/** The node's time, since the computer on duty may have another. */
export function now() {
  return Date.now() + clockOffset;
}

/** @param {Query} query Empty values are left out. */
export function queryString(query) {
  const pairs = Object.entries(query)
    .filter(([, value]) => value !== undefined && value !== "")
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

/** @param {string[]} segments */
export function pathOf(...segments) {
  return segments.map(encodeURIComponent).join("/");
}

/** @param {string} path Below /api/v1/. @param {Call} call */
export async function request(path, { method, query = {}, body, signal } = {}) {
  const headers = new Headers();
  if (token()) headers.set("Authorization", `Bearer ${token()}`);
  if (method) headers.set("Content-Type", "application/json");
  const reply = await fetch(`api/v1/${path}${queryString(query)}`,
    { method, headers, signal, body: JSON.stringify(body), cache: "no-store" }).catch(() => null);
  if (!reply) throw new Problem(0, { detail: "The node cannot be reached." });
  const offset = Date.parse(reply.headers.get("Date") ?? "") - Date.now();
  clockOffset = Math.abs(offset) > CLOCK_TOLERANCE_MS ? offset : 0;
  if (reply.ok) return reply;
  const unexplained = { detail: `The answer was ${reply.status} ${reply.statusText}.` };
  throw new Problem(reply.status, await reply.json().catch(() => unexplained));
}

/** @param {string} path @param {Call} [call] */
export async function whole(path, call) {
  return (await request(path, call)).blob().catch(() => {
    throw new Problem(0, { detail: "The node's answer was cut off." });
  });
}

/** @param {string} path @param {Call} [call] @returns {Promise<any>} */
export async function json(path, call) {
  const text = await (await whole(path, call)).text();
  return text === "" ? undefined : parse(text);
}

/** @param {string} path @param {Call} [call] @returns {Promise<any[]>} */
export async function lines(path, call) {
  return (await (await whole(path, call)).text()).split("\n").filter(Boolean).map(parse);
}

/** @param {string} path @param {object} [body] */
export function post(path, body) {
  return json(path, { method: "POST", body });
}
