// Builds and updates elements. A string is always text, never markup.

/**
 * @typedef {Node | string | number | false | null | undefined | Children} Child
 * @typedef {Array<Child>} Children
 * @typedef {string | number | boolean | undefined | ((event: any) => unknown)} Attribute
 */

/** @param {Children} children @returns {Node[]} */
function nodesOf(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodesOf(child);
    if (child instanceof Node) return [child];
    return child || child === 0 ? [document.createTextNode(String(child))] : [];
  });
}

/**
 * @template {Element} E
 * @param {E} element @param {Record<string, Attribute>} attributes @param {Children} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value !== false && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Record<string, Attribute>} attributes @param {Children} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag @param {Record<string, Attribute>} attributes @param {Children} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Node[]} nodes Each is known by its `data-key`, or else by its place among its kind. */
function byIdentity(nodes) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  return new Map(nodes.map((node) => {
    const kind = `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return [`${seen.get(kind)} ${kind}`, node];
  }));
}

/** @param {Node} old @param {Node} fresh */
function conform(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // That is the user's.
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const handler of ["onclick", "onsubmit"]) {
    Reflect.set(old, handler, Reflect.get(fresh, handler));
  }
  update(old, ...fresh.childNodes);
}

/**
 * Makes `parent` show `children`. It keeps the elements that are there already, so that a refresh
 * takes neither the keyboard's focus, nor a selection, nor what has been typed.
 * @param {Element} parent @param {Children} children
 */
export function update(parent, ...children) {
  const present = byIdentity([...parent.childNodes]);
  const wanted = byIdentity(nodesOf(children));
  for (const [identity, node] of present) {
    if (!wanted.has(identity)) parent.removeChild(node);
  }
  let next = parent.firstChild;
  for (const [identity, fresh] of wanted) {
    const old = present.get(identity);
    if (old) conform(old, fresh);
    if (old && old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? fresh, next);
  }
}
