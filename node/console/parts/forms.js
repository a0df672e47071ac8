// Labelled fields, and forms that are never sent by the browser itself.
import { h } from "../lib/dom.js";

/** @typedef {Record<string, import("../lib/dom.js").Attribute>} Attributes */

/** @param {string} label @param {string} name @param {Attributes} attributes */
export function field(label, name, attributes = {}) {
  return h("label", { class: "field" }, h("span", {}, label),
    h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false",
      ...attributes }));
}

/**
 * @param {string} label @param {string} name @param {[value: string, words: string][]} options
 * @param {string | undefined} chosen @param {Attributes} attributes
 */
export function choice(label, name, options, chosen, attributes = {}) {
  return h("label", { class: "field" }, h("span", {}, label),
    h("select", { name, ...attributes }, options.map(([value, words]) =>
      h("option", { value, selected: value === chosen }, words))));
}

/** @param {string} label */
export function submit(label) {
  return h("button", { class: "primary" }, label);
}

/**
 * @param {(values: Record<string, string>, form: HTMLFormElement) => unknown} take
 * @param {Child[]} content
 */
export function form(take, ...content) {
  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    const sent = /** @type {HTMLFormElement} */ (event.currentTarget);
    const values = [...new FormData(sent)].map(([name, value]) => [name, String(value).trim()]);
    take(Object.fromEntries(values), sent);
  }
  return h("form", { onsubmit }, content);
}
