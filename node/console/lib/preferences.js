// What this browser remembers for its user.

const DEFAULTS = { alarms: "alarm/#", theme: "auto" };

/** @param {keyof DEFAULTS} name */
export function preference(name) {
  return localStorage.getItem(`ebbtide.${name}`) || DEFAULTS[name];
}

/** @param {keyof DEFAULTS} name @param {string} value */
export function prefer(name, value) {
  localStorage.setItem(`ebbtide.${name}`, value);
}
