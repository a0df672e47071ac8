// Asks for a token.
import { setToken } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { refresh } from "../lib/page.js";
import { field, form, submit } from "../parts/forms.js";
import { aside, heading, notice } from "../parts/widgets.js";

/** @param {string} [problem] */
export function signIn(problem) {
  /** @param {Record<string, string>} values */
  function take({ secret, lasting }) {
    setToken(secret, Boolean(lasting));
    refresh();
  }
  return h("div", { class: "card padded stack narrow" },
    heading("Sign in", "This node asks for a token."),
    problem && h("div", { role: "alert" }, notice("bad", problem)),
    form(take, h("div", { class: "stack" },
      field("Token", "secret", { type: "password", required: true, autofocus: true,
        pattern: "\\s*[!-~]+\\s*", title: "A token has no spaces or accents." }),
      h("label", { class: "row" }, h("input", { type: "checkbox", name: "lasting" }),
        "Stay signed in on this device"),
      submit("Sign in"))),
    aside("An administrator makes one with ",
      h("code", {}, "ebbtide token create NAME --monitor --history '#' --subscribe '#'")));
}
