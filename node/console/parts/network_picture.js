// Draws the tree of nodes: from left to right where there is room, and else as an outline.
import { svg } from "../lib/dom.js";
import { clipped, count, duration, signedDuration } from "../lib/format.js";

const CARD = { width: 216, height: 72 };
const WIDE = { column: CARD.width + 116, row: CARD.height + 18 };
const OUTLINE = { column: 30, row: CARD.height + 40 };
const WRONG_CLOCK_MS = 1000;

/** @typedef {{peer: Peer, depth: number, middle: number, order: number}} Place */
/** @typedef {{x: number, y: number}} Corner */

/**
 * Parents come before their children. `middle` counts leaves.
 * @param {Peer[]} peers
 */
export function arrange(peers) {
  const sorted = [...peers].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const names = new Set(peers.map((peer) => peer.name));
  /** @type {Map<string, Place>} */
  const places = new Map();
  let leaves = 0;

  /** @param {Peer} peer @param {number} depth */
  function visit(peer, depth) {
    const place = { peer, depth, middle: 0, order: places.size };
    const first = leaves;
    places.set(peer.name, place);
    for (const child of sorted) {
      if (child.parent === peer.name && !places.has(child.name)) visit(child, depth + 1);
    }
    leaves = Math.max(leaves, first + 1);
    place.middle = (first + leaves - 1) / 2;
  }

  const roots = sorted.filter((peer) => !names.has(peer.parent ?? ""));
  for (const peer of [...roots, ...sorted]) { // Old cards can make a ring, which has no root.
    if (!places.has(peer.name)) visit(peer, 0);
  }
  return places;
}

/** @param {Peer} peer */
export function hasWrongClock(peer) {
  return peer.state === "up" && Math.abs(peer.clock_offset_ms ?? 0) >= WRONG_CLOCK_MS;
}

/** @param {Peer} peer */
function figures(peer) {
  if (peer.state !== "up") {
    return svg("tspan", { class: "state" }, peer.state === "joining" ? "joining" : "out of reach");
  }
  const offset = peer.clock_offset_ms;
  return [
    svg("tspan", { class: hasWrongClock(peer) && "warn" },
      `clock ${offset === undefined ? peer.clock ?? "…" : signedDuration(offset)} `),
    peer.parent && peer.backlog !== undefined &&
      svg("tspan", { x: CARD.width - 12, "text-anchor": "end", class: peer.backlog > 0 && "busy" },
        `backlog ${peer.backlog.toLocaleString("en", { notation: "compact" })}`),
  ];
}

/** @param {Peer} peer @param {Corner} at */
function drawNode(peer, at) {
  const isSelf = peer.relation === "self";
  return svg("g", {
    class: `node ${peer.state}${isSelf ? " self" : ""}`,
    transform: `translate(${at.x} ${at.y})`,
    "data-key": peer.name,
  },
  svg("title", {}, peer.name),
  svg("rect", { ...CARD, rx: 10 }),
  svg("circle", { cx: 17, cy: 19, r: 4.5 }),
  svg("text", { x: 29, y: 24, class: "name" }, clipped(peer.name, 20)),
  svg("text", { x: 12, y: 43 }, peer.role, isSelf && " · this node"),
  svg("text", { x: 12, y: 61 }, figures(peer)));
}

/** @param {Corner} child @param {Corner} parent @param {boolean} isWide */
function course(child, parent, isWide) {
  const y = child.y + CARD.height / 2;
  if (!isWide) {
    const x = parent.x + OUTLINE.column / 2;
    return { d: `M${x} ${parent.y + CARD.height}V${y}H${child.x}`, x: x + 46, y: child.y - 15 };
  }
  const [x0, y0] = [parent.x + CARD.width, parent.y + CARD.height / 2];
  const bend = x0 + 24;
  return { d: `M${x0} ${y0}C${bend} ${y0} ${bend - 8} ${y} ${bend + 22} ${y}H${child.x}`,
    x: child.x - 42, y };
}

/** @param {Peer} peer @param {ReturnType<typeof course>} way */
function drawLink(peer, { d, x, y }) {
  const trip = peer.parent_round_trip_ms;
  const label = peer.parent_link === "cut" ? "✕ CUT" : peer.parent_link === "unknown" ? "unknown"
    : trip !== undefined && duration(trip);
  return svg("g", { class: `link ${peer.parent_link}`, "data-key": `${peer.name} up` },
    svg("path", { d }),
    label && [svg("rect", { x: x - 31, y: y - 11, width: 62, height: 22, rx: 11 }),
      svg("text", { x, y: y + 4, "text-anchor": "middle" }, label)]);
}

/** @param {Peer} peer @param {Corner} child @param {Corner} parent */
function drawFallback(peer, child, parent) {
  const [x0, y0] = [parent.x + CARD.width, parent.y + CARD.height - 14];
  const [x1, y1] = [child.x, child.y + CARD.height - 14];
  return svg("g", { class: `link fallback ${peer.fallback_link}`, "data-key": `${peer.name} 2` },
    svg("title", {}, `${peer.name} can fall back on ${peer.fallback}: ${peer.fallback_link}`),
    svg("path", { d: `M${x0} ${y0}C${x0 + 50} ${y0} ${x1 - 50} ${y1} ${x1} ${y1}` }));
}

/** @param {Peer[]} peers @param {number} room In pixels. */
export function networkPicture(peers, room) {
  const places = arrange(peers.filter((peer) => peer.state !== "revoked"));
  const all = [...places.values()];
  const deepest = Math.max(...all.map((place) => place.depth));
  const isWide = deepest * WIDE.column + CARD.width <= room * 1.25; // It may shrink a little.
  const step = isWide ? WIDE : OUTLINE;
  const cornerOf = (/** @type {Place} */ place) =>
    ({ x: place.depth * step.column, y: (isWide ? place.middle : place.order) * step.row });
  const width = deepest * step.column + CARD.width + 4;
  const height = Math.max(...all.map((place) => cornerOf(place).y)) + CARD.height + 4;

  const isCut = (/** @type {Place} */ place) => Number(place.peer.parent_link === "cut");
  const links = [...all].sort((a, b) => isCut(b) - isCut(a)).map((place) => {
    const parent = places.get(place.peer.parent ?? "");
    const fallback = places.get(place.peer.fallback ?? "");
    return [
      fallback && isWide && drawFallback(place.peer, cornerOf(place), cornerOf(fallback)),
      parent && drawLink(place.peer, course(cornerOf(place), cornerOf(parent), isWide)),
    ];
  });
  const cuts = all.filter(isCut).map(({ peer }) => `${peer.name} to ${peer.parent}`);
  return svg("svg", {
    class: "network", width, height, viewBox: `-2 -2 ${width} ${height}`, role: "img",
    "aria-label": `${count(all.length)} nodes. Cut links: ${cuts.join(", ") || "none"}.`,
  }, links, all.map((place) => drawNode(place.peer, cornerOf(place))));
}
