// Compares two texts by their lines.

const MOST_CELLS = 4e6; // Beyond this, the middle counts as replaced whole.

/** @typedef {{change: "same" | "added" | "removed", text: string}} Line */

/** @param {Line["change"]} change @param {string[]} texts @returns {Line[]} */
function marked(change, texts) {
  return texts.map((text) => ({ change, text }));
}

/**
 * By the longest common subsequence.
 * @param {string[]} old @param {string[]} fresh
 */
function align(old, fresh) {
  /** @type {Line[]} */
  const result = [];
  let i = 0;
  let j = 0;
  if (old.length * fresh.length <= MOST_CELLS) {
    const common = Array.from({ length: old.length + 1 }, () => new Uint32Array(fresh.length + 1));
    for (let a = old.length - 1; a >= 0; a--) {
      for (let b = fresh.length - 1; b >= 0; b--) {
        common[a][b] = old[a] === fresh[b] ? common[a + 1][b + 1] + 1
          : Math.max(common[a + 1][b], common[a][b + 1]);
      }
    }
    while (i < old.length && j < fresh.length) {
      const change = old[i] === fresh[j] ? "same"
        : common[i + 1][j] >= common[i][j + 1] ? "removed" : "added";
      result.push({ change, text: change === "added" ? fresh[j] : old[i] });
      if (change !== "added") i++;
      if (change !== "removed") j++;
    }
  }
  return result.concat(marked("removed", old.slice(i)), marked("added", fresh.slice(j)));
}

/** @param {string} before @param {string} after */
export function diff(before, after) {
  const [old, fresh] = [before, after].map((text) => text.trimEnd().split(/\r?\n/));
  const shorter = Math.min(old.length, fresh.length);
  let head = 0;
  let tail = 0;
  while (head < shorter && old[head] === fresh[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  return marked("same", old.slice(0, head)).concat(
    align(old.slice(head, old.length - tail), fresh.slice(head, fresh.length - tail)),
    marked("same", old.slice(old.length - tail)));
}
