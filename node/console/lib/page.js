// A page's address, and the parts of it that keep themselves up to date.
import { hasStatus, pathOf, Problem, queryString } from "./api.js";
import { h, update } from "./dom.js";

/**
 * @typedef {object} Page
 * @property {string} view
 * @property {string} subject What follows the view in the address, or "".
 * @property {Record<string, string | undefined>} query
 * @property {AbortSignal} signal Aborted when the page is left.
 */

const REFRESH = "ebbtide-refresh";

/** @param {string} view @param {string} subject @param {import("./api.js").Query} query */
export function address(view, subject = "", query = {}) {
  return `#/${subject ? pathOf(view, subject) : view}${queryString(query)}`;
}

/** @param {AbortSignal} signal @returns {Page} */
export function currentPage(signal) {
  const [, view = "", subject = "", query = ""] =
    /^#\/?([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return {
    view,
    // Unlike decodeURIComponent, this takes a stray percent sign as it is.
    subject: new URLSearchParams(`s=${subject}`).get("s") ?? "",
    query: Object.fromEntries(new URLSearchParams(query.replace(/\+/g, "%2B"))),
    signal,
  };
}

/**
 * Shows a page, or this one afresh.
 * @param {string} target
 */
export function go(target) {
  if (location.hash === target) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = target;
}

/** Ends every pause, after something has been changed. */
export function refresh() {
  dispatchEvent(new Event(REFRESH));
}

/**
 * Ends early on a refresh, or when the tab is shown or hidden.
 * @param {number} ms
 */
export function pause(ms) {
  const waiting = new AbortController();
  return new Promise((resolve) => {
    setTimeout(resolve, ms);
    addEventListener(REFRESH, resolve, { signal: waiting.signal });
    document.addEventListener("visibilitychange", resolve, { signal: waiting.signal });
  }).then(() => waiting.abort());
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {unknown} error */
export function failure(error) {
  return h("p", { class: "notice bad", role: "alert" }, messageOf(error));
}

/**
 * An element that shows what `render` gives, again and again. With `every` as Infinity it is shown
 * once. While the node cannot be reached, what was last known stays.
 * @param {Page} page
 * @param {(element: HTMLElement) => Promise<import("./dom.js").Child>} render
 */
export function live(page, render, every = 2000) {
  const element = h("div", { class: "stack", "aria-busy": "true" });
  (async () => {
    await Promise.resolve(); // Until it is in the page, and has a width.
    while (!page.signal.aborted) {
      let wait = every;
      try {
        update(element, await render(element));
        element.removeAttribute("aria-busy");
        if (every === Infinity) return;
      } catch (error) {
        if (!(error instanceof Problem)) reportError(error); // A fault of the console's own.
        if (!hasStatus(error, 0)) {
          update(element, failure(error));
          element.removeAttribute("aria-busy");
        }
        if (hasStatus(error, 400, 401, 403)) return; // Asking again would only fill the audit.
        wait = Math.min(every, 5000);
      }
      do await pause(wait); while (document.hidden && !page.signal.aborted);
    }
  })();
  return element;
}
