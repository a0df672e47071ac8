// The frame around the views: navigation, signing in, and whether the node answers.
import { hasStatus, json, now, setToken, token } from "./lib/api.js";
import { identify, may } from "./lib/caller.js";
import { h, update } from "./lib/dom.js";
import { moment } from "./lib/format.js";
import { address, currentPage, messageOf, pause, refresh } from "./lib/page.js";
import { prefer, preference } from "./lib/preferences.js";
import { choice } from "./parts/forms.js";
import { empty, heading, link, toasts } from "./parts/widgets.js";
import { clusterPage } from "./views/cluster.js";
import { devices } from "./views/devices.js";
import { editing } from "./views/editing.js";
import { eventPage } from "./views/event.js";
import { flows } from "./views/flows.js";
import { historyPage } from "./views/history.js";
import { livePage } from "./views/live.js";
import { network } from "./views/network.js";
import { overview } from "./views/overview.js";
import { rules } from "./views/rules.js";
import { signIn } from "./views/sign_in.js";
import { subscriptions } from "./views/subscriptions.js";
import { taxonomy } from "./views/taxonomy.js";

const HEARTBEAT_MS = 2000;
const PATIENCE_MS = 8000;

/** @type {Map<string, {title: string, show: (page: Page) => Child, under?: string}>} */
const VIEWS = new Map([
  ["", { title: "Overview", show: overview }],
  ["live", { title: "Live", show: livePage }],
  ["history", { title: "History", show: historyPage }],
  ["network", { title: "Network", show: network }],
  ["rules", { title: "Rules", show: rules }],
  ["cluster", { title: "Cluster", show: clusterPage }],
  ["devices", { title: "Devices", show: devices }],
  ["subscriptions", { title: "Subscriptions", show: subscriptions }],
  ["flows", { title: "Flows", show: flows }],
  ["taxonomy", { title: "Taxonomy", show: taxonomy }],
  ["event", { title: "Event", show: eventPage, under: "history" }],
  ["documents", { title: "Editor", show: editing, under: "rules" }],
]);

const nodeName = h("span", { class: "node-name" });
const menu = h("nav", { "aria-label": "Views" });
const account = h("div", { class: "row small" });
const banner = h("div", { class: "banner", role: "alert" });
const main = h("main", { class: "stack" });

/** @type {Caller | undefined} */
let caller;
let leaving = new AbortController();
let shownPlace = "";

/** @param {Page} page @returns {Child} */
function content(page) {
  return VIEWS.get(page.view)?.show(page) ?? [heading("Not found"),
    empty("The console has no such page", link("Go to the overview", ""))];
}

/**
 * A new search keeps the focus where it was; a new page takes it.
 * @param {string} place @param {Element | null} was
 */
function moveFocus(place, was) {
  const isSame = (/** @type {Element} */ control) => control.nodeName === was?.nodeName &&
    (was.hasAttribute("name") ? control.getAttribute("name") === was.getAttribute("name")
      : control.textContent === was.textContent);
  const kept = place === shownPlace &&
    [...main.querySelectorAll("input, select, button, a")].find(isSame);
  const target = kept || main.querySelector("[autofocus]") ||
    (shownPlace && main.querySelector("h1"));
  if (place !== shownPlace) scrollTo(0, 0);
  if (target instanceof HTMLElement) target.focus({ preventScroll: true });
  shownPlace = place;
}

/** @param {string} [refusal] If given, a token is asked for with it. */
function showPage(refusal) {
  leaving.abort();
  leaving = new AbortController();
  const page = currentPage(leaving.signal);
  const view = VIEWS.get(page.view);
  const focused = document.activeElement;
  update(menu, [...VIEWS].filter(([, each]) => !each.under).map(([key, { title }]) =>
    h("a", { href: address(key), "aria-current": key === (view?.under ?? page.view) && "page" },
      title)));
  main.replaceChildren();
  update(main, caller?.admitted && refusal === undefined ? content(page) : signIn(refusal));
  moveFocus(`${page.view}/${page.subject}`, focused);
  showTitle();
}

function showTitle() {
  document.title = [banner.hasChildNodes() && "⚠ No answer", main.querySelector("h1")?.textContent,
    nodeName.textContent, "Ebbtide"].filter(Boolean).join(" · ");
}

function signOut() {
  setToken(null);
  refresh();
}

/** @param {Caller} known */
function showAccount(known) {
  update(account, known.policy && known.admitted && [
    h("span", { class: "muted" }, known.name.replace(/^token:/, "")),
    token() ? h("button", { onclick: signOut }, "Sign out")
      : h("button", { onclick: () => showPage("") }, "Use a token")]);
}

/** @param {AbortSignal} signal */
async function checkIn(signal) {
  let refusal;
  const known = await identify(signal).catch((error) => {
    if (!hasStatus(error, 401)) throw error;
    refusal = "The node does not know this token. It may have been revoked.";
    setToken(null);
    caller = undefined;
    return identify(signal);
  });
  if (JSON.stringify(known) === JSON.stringify(caller)) return;
  update(nodeName, may("monitor") ? (await json("status", { signal })).name : location.host);
  caller = known;
  showAccount(known);
  showPage(refusal);
}

async function watch() {
  for (let answered = 0; ; await pause(HEARTBEAT_MS)) {
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), PATIENCE_MS);
    try {
      await checkIn(patience.signal);
      answered = now();
      if (banner.hasChildNodes()) refresh();
      update(banner);
    } catch (error) {
      update(banner, h("strong", {}, messageOf(error)), " ",
        answered > 0 && `What you see is from ${moment(answered)}. `, "Trying again…");
    }
    clearTimeout(timer);
    showTitle();
  }
}

/** @param {string} theme */
function useTheme(theme) {
  prefer("theme", theme);
  document.documentElement.dataset.theme = theme;
}

useTheme(preference("theme"));
document.body.append(
  h("button", { class: "skip", onclick: () => main.querySelector("h1")?.focus() },
    "Skip to the content"),
  h("header", { class: "masthead" },
    h("a", { class: "brand", href: address("") }, h("img", { src: "console/icon.svg", alt: "" }),
      h("span", {}, h("strong", {}, "Ebbtide"), nodeName)),
    menu),
  h("div", { class: "sheet" }, banner, main),
  h("footer", { class: "colophon" }, account,
    choice("Theme", "theme", [["auto", "As the system"], ["light", "Light"], ["dark", "Dark"]],
      preference("theme"), { onchange: (event) => useTheme(event.target.value) }),
    h("p", { class: "muted small" },
      `Times are in ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`)),
  toasts);
addEventListener("hashchange", () => caller && showPage());
watch();
