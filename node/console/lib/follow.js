// Keeps the newest events under a topic filter. It reads the stream through fetch, since an
// EventSource cannot carry a token.
import { hasStatus, ignoring, lines, request } from "./api.js";
import { may } from "./caller.js";
import { parse } from "./json.js";
import { pause } from "./page.js";

export const KEPT = 100;
const SILENCE_MS = 40000; // The node sends something every 15 seconds.
const SHOW_EVERY_MS = 250;

/** @param {string} topic @param {AbortSignal} signal @returns {Promise<Stored[]>} */
function newest(topic, signal) {
  return lines("events", { query: { topic, last: KEPT }, signal });
}

/**
 * @param {string} topic @param {AbortController} connection
 * @param {Stored[]} known @param {(events: Stored[]) => void} show
 */
async function stream(topic, connection, known, show) {
  const { signal } = connection;
  const reply = await request("stream", { query: { topic }, signal });
  const reader = reply.body?.pipeThrough(new TextDecoderStream()).getReader();
  // History is read second, so that nothing falls between the two.
  let events = (may("history") && await newest(topic, signal).catch(ignoring(403))) || known;
  show(events);

  /** @type {string[]} In a flood, most are never parsed. */
  let unread = [];
  let heard = Date.now();
  const timer = setInterval(() => {
    if (Date.now() - heard > SILENCE_MS) connection.abort();
    if (unread.length === 0) return;
    const all = [...events, ...unread.splice(0).map((line) => parse(line.slice("data: ".length)))];
    events = [...new Map(all.map((event) => [event.id, event])).values()].slice(-KEPT);
    show(events);
  }, SHOW_EVERY_MS);
  signal.addEventListener("abort", () => clearInterval(timer));

  for (let rest = ""; ;) {
    const piece = await reader?.read().catch(() => undefined);
    if (!piece || piece.done) return;
    heard = Date.now();
    const whole = (rest + piece.value).split("\n");
    rest = whole.pop() ?? "";
    unread = unread.concat(whole.filter((line) => line.startsWith("data: "))).slice(-KEPT);
  }
}

/**
 * Calls `show` with the newest events, oldest first, until the page is left or the node refuses.
 * A hidden tab lets go of its connection, since a browser has only six for each node.
 * @param {string} topic @param {AbortSignal} left @param {(events: Stored[]) => void} show
 */
export async function follow(topic, left, show) {
  /** @type {Stored[]} */
  let known = [];
  while (!left.aborted) {
    const connection = new AbortController();
    const end = () => connection.abort();
    left.addEventListener("abort", end, { signal: connection.signal });
    document.addEventListener("visibilitychange", end, { signal: connection.signal });
    try {
      if (may("subscribe")) await stream(topic, connection, known, (all) => show(known = all));
      else show(await newest(topic, connection.signal));
    } catch (error) {
      if (hasStatus(error, 400, 401, 403)) throw error;
    } finally {
      end();
    }
    do await pause(1000); while (document.hidden && !left.aborted);
  }
}
