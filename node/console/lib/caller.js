// Who the node takes the user for, so that the console offers only what will be allowed.
import { json } from "./api.js";

/** @type {Caller | undefined} */
let known;

/** @param {AbortSignal} [signal] @returns {Promise<Caller>} */
export async function identify(signal) {
  const caller = await json("whoami", { signal });
  known = caller;
  return caller;
}

/** @param {"admin" | "monitor" | "history" | "subscribe" | "all history"} right */
export function may(right) {
  if (!known) return false;
  if (right === "all history") return known.rights.history.includes("#");
  const granted = known.rights[right];
  return Array.isArray(granted) ? granted.length > 0 : granted;
}
