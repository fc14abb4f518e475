// Names and numbers as the page shows them.
/** @import { Written, WrittenMetric } from "./written.js" */

/**
 * @typedef {object} Name
 * @property {string} full as `report --full-names` has it
 * @property {string} signature Type.Method(arguments)
 * @property {string} qualified Namespace.Type.Method
 * @property {string} short Type.Method
 * @property {string} label the shortest of those that no other method has
 * @property {string} ends `short` without what is between its outer class and the method
 * @property {string} brief what says most, where even that is too long
 * @property {string} namespace
 * @property {string} module
 * @property {string} searched
 */

/**
 * Spells out the characters that would break a line, reorder it or not show.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x80
      ? `\\x${code.toString(16).padStart(2, "0")}`
      : `\\u${code.toString(16).padStart(4, "0")}`;
  });
}

/**
 * @param {Written["names"][0]} forms
 * @returns {Name}
 */
export function makeName(forms) {
  const [full, signature, qualified, short] = forms.map(visible);
  const module = full.slice(0, Math.max(full.indexOf("!"), 0));
  const namespace = qualified.endsWith(short) ? qualified.slice(0, -short.length) : "";
  const brief = /[^.! ]+(\.(lambda|get|set))*( .*)?$/.exec(short.replace(/ \[.*/, ""))?.[0] ?? short;
  const searched = `${full}\n${namespace}${signature}\n${qualified}`.toLowerCase();
  return {
    full,
    signature,
    qualified,
    short,
    label: short,
    ends: short.replace(/^([^.! ]+)\.[^! ]*\.(?!lambda|get$|set$)([^.! ]+)/, "$1…$2"),
    brief: brief === "?" ? short : brief,
    namespace: namespace.slice(0, -1),
    module,
    searched,
  };
}

/**
 * The name of something that is no code.
 * @param {string} text
 * @returns {Name}
 */
export function plainName(text) {
  const full = visible(text);
  const brief = full.replace(/^Process (?!\? )/, "").replace(/^\[blocked: (.*)\]$/, "[$1]");
  const forms = { full, signature: full, qualified: full, short: full, label: full, ends: full, brief };
  return { ...forms, namespace: "", module: "", searched: full.toLowerCase() };
}

/**
 * Rounded, but never to 0 or 100 unless that is exact.
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  const share = part === 0 ? 0 : part >= whole ? 100 : Math.min(Math.max((100 * part) / whole, 0.1), 99.9);
  return `${share.toFixed(1)}%`;
}

const NUMBER_FORMAT = new Intl.NumberFormat("en-US");

/** @param {number} count */
export function formatCount(count) {
  return NUMBER_FORMAT.format(count);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatCounted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Three significant digits, as in a report.
 * @param {number} value
 * @param {string[]} units each a thousand of the one before
 */
function formatScaled(value, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= 1000;
  const decimals = unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${decimals ? value.toFixed(decimals) : formatCount(Math.round(value))} ${units[unit]}`;
}

/** @param {number} nanoseconds */
export function formatDuration(nanoseconds) {
  return formatScaled(nanoseconds, ["ns", "µs", "ms", "s"]);
}

/**
 * An instant of the trace.
 * @param {number} seconds
 */
export function formatSeconds(seconds) {
  return `${Number(seconds.toFixed(4))} s`;
}

/**
 * For a table, where a count needs no noun.
 * @param {WrittenMetric} metric
 * @param {number} weight
 */
export function formatCost({ unit }, weight) {
  if (unit === "count" || weight === 0) return formatCount(Number(weight.toFixed(weight < 10 ? 1 : 0)));
  return unit === "bytes" ? formatScaled(weight, ["B", "kB", "MB", "GB", "TB"]) : formatDuration(weight);
}

/**
 * @param {WrittenMetric} metric
 * @param {number} weight
 */
export function formatWeight(metric, weight) {
  const noun = weight === 1 ? metric.name.replace(/s$/, "") : metric.name;
  return formatCost(metric, weight) + (metric.unit === "count" ? ` ${noun}` : "");
}

/**
 * @param {number} change
 * @param {string} size
 */
export function withSign(change, size) {
  return (change > 0 ? "+" : change < 0 ? "−" : "") + size;
}
