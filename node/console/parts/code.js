// Shows rules and Turtle: coloured, compared, or for editing with the error in its place.
import { diff } from "../lib/diff.js";
import { h, update } from "../lib/dom.js";

const WORDS = "rule ingress flow step track dedupe channel per when within having cooldown wait " +
  "then end emit call run undo and or not latest next for every over is as set drop " +
  "from by at gone retry timeout expires";
const PIECE = new RegExp(String.raw`("(?:[^"\\]|\\.)*"?|<\S*:\S*>)|(#.*)|` +
  String.raw`(?<![\w.])(?:(${WORDS.replace(/ /g, "|")})|(\d[\w.]*))(?![\w.])`, "g");
const KINDS = ["string", "comment", "keyword", "number"];
const MOST_COLOURED = 100000;

/** @typedef {{line: number, column: number, message: string}} Mistake Both count from 1. */

/** @param {string} line */
function coloured(line) {
  let at = 0;
  const pieces = [...line.matchAll(PIECE)].map((match) => {
    const plain = line.slice(at, match.index);
    at += plain.length + match[0].length;
    return [plain, h("span", { class: KINDS[match.slice(1).findIndex(Boolean)] }, match[0])];
  });
  return [pieces, line.slice(at)];
}

/** @param {string} line @param {Mistake} mistake */
function markedLine(line, { column, message }) {
  const before = [...line].slice(0, column - 1).join("");
  const [word] = /^(\w+|"[^"]*"?|.?)/u.exec(line.slice(before.length)) ?? [""];
  return h("div", { class: "mistaken" }, coloured(before), h("mark", {}, word),
    coloured(line.slice(before.length + word.length)), h("span", { class: "lens" }, message));
}

/** @param {string} text @param {Mistake} [mistake] */
function linesOf(text, mistake) {
  const all = text.split("\n");
  return all.map((line, i) =>
    mistake && i + 1 === Math.min(mistake.line, all.length) ? markedLine(line, mistake)
      : h("div", {}, text.length < MOST_COLOURED ? coloured(line) : line));
}

/** @param {string} text */
export function listing(text) {
  return h("div", { class: "code" }, linesOf(text.trimEnd()));
}

/**
 * Lines far from any change are left out.
 * @param {string} before @param {string} after
 */
export function comparison(before, after) {
  const all = diff(before, after);
  const isNear = (/** @type {number} */ i) =>
    all.slice(Math.max(0, i - 3), i + 4).some((line) => line.change !== "same");
  return h("div", { class: "code diff" }, all.map((line, i) =>
    isNear(i) ? h("div", { class: line.change }, coloured(line.text))
      : (i === 0 || isNear(i - 1)) && h("div", { class: "comment" }, "⋯")));
}

/**
 * A plain text area with clear letters, over a coloured copy. Tab leaves it, as anywhere else.
 * @param {string} text @param {boolean} readonly @param {() => void} onChange
 */
export function editor(text, readonly, onChange) {
  const copy = h("div", { class: "code", "aria-hidden": "true" });
  const area = h("textarea", {
    "aria-label": "Text", "aria-describedby": "verdict", spellcheck: "false",
    autocapitalize: "off", autocorrect: "off", readonly,
    oninput: () => {
      mark();
      onChange();
    },
  }, text);

  /** @param {Mistake} [mistake] */
  function mark(mistake) {
    update(copy, linesOf(area.value, mistake));
    area.setAttribute("aria-invalid", String(Boolean(mistake)));
  }

  /** @param {Mistake} mistake */
  function goTo({ line, column }) {
    const all = area.value.split("\n").slice(0, line);
    const at = [...all.slice(0, -1), [...all[all.length - 1]].slice(0, column - 1).join("")]
      .join("\n").length;
    area.focus({ preventScroll: true });
    area.setSelectionRange(at, at);
    copy.querySelector(".mistaken")?.scrollIntoView({ block: "center" });
  }

  mark();
  return { element: h("div", { class: "editor" }, copy, area), text: () => area.value, mark, goTo };
}
