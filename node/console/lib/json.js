// Reads the node's JSON. JSON.parse would round an animal's 19-digit number, drop the zero of 1.50
// and merge repeated keys, so objects of users' values become lists of [key, text] instead.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]|[^\s"{}[\],:]+/g;
const USERS_OBJECTS = new Set(["parts", "attributes", "arguments", "results", "values"]);

/** @param {string} text @returns {any} */
export function parse(text) {
  const tokens = [...text.matchAll(TOKEN)];
  let at = 0;

  /** @template T @param {string} closer @param {() => T} item */
  function list(closer, item) {
    const items = [];
    for (at++; tokens[at][0] !== closer;) items.push(item());
    at++;
    return items;
  }

  function valueAsText() {
    const start = tokens[at].index;
    const read = value();
    const last = tokens[at - 1];
    return typeof read === "string" ? read : text.slice(start, Number(last.index) + last[0].length);
  }

  function member() {
    const key = value();
    const isUsers = USERS_OBJECTS.has(key) && tokens[at][0] === "{";
    return [key, isUsers ? list("}", () => [value(), valueAsText()]) : value()];
  }

  /** @returns {any} */
  function value() {
    const token = tokens[at][0];
    if (token === "[") return list("]", value);
    if (token === "{") return Object.fromEntries(list("}", member));
    at++;
    return JSON.parse(token);
  }

  return value();
}
