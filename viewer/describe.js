// What the tooltip and the details say about a name.
import { changeOf } from "./costs.js";
import { make } from "./dom.js";
import { formatCost, formatShare, formatWeight, visible, withSign } from "./text.js";
/** @import { Trace } from "./data.js" */
/** @import { Selected } from "./selection.js" */
/** @import { Frame } from "./written.js" */

const MOST_ALTERNATIVES = 5;

/**
 * A line such as "Tier: tier 1 80.0%; tier 0 20.0%", if any of the frames has that property.
 * @param {Trace} trace
 * @param {Map<number, number>} frames their weights
 * @param {string} heading
 * @param {(frame: Frame) => string | undefined} property
 */
function describeProperty(trace, frames, heading, property) {
  /** @type {Map<string, number>} */
  const sums = new Map();
  let whole = 0;
  for (const [frame, weight] of frames) {
    if (weight === 0) continue;
    const value = property(trace.frames[frame]);
    if (value) sums.set(value, (sums.get(value) ?? 0) + weight);
    whole += weight;
  }
  const values = [...sums]
    .sort((a, b) => b[1] - a[1])
    .map(([value, weight]) => (weight < whole ? `${value} ${formatShare(weight, whole)}` : value));
  if (values.length > MOST_ALTERNATIVES) values.splice(MOST_ALTERNATIVES, Infinity, "…");
  return values.length > 0 ? [make("span", "", make("span", "muted", `${heading} `), values.join("; "))] : [];
}

/**
 * @param {Selected} selected
 * @param {Map<number, number>} frames the weights of frames that share a name
 */
export function describeFrames({ trace, metric }, frames) {
  const { causes } = metric.written;
  return [
    ...describeProperty(trace, frames, "Name", ({ grade, cause }) => {
      const why = causes.find(({ key }) => key === cause);
      if (grade === "label" || grade === "group") return undefined;
      return why ? `${grade} (${why.text})` : grade;
    }),
    ...describeProperty(trace, frames, "Code", ({ tier }) => tier),
    ...describeProperty(
      trace,
      frames,
      "Source",
      ({ file, line }) => file && visible(line ? `${file}:${line}` : file),
    ),
  ];
}

/**
 * @param {Trace} trace
 * @param {number} name
 */
export function describeName(trace, name) {
  const { signature, full } = trace.names[name];
  return [make("strong", "", signature), ...(full === signature ? [] : [make("span", "muted", full)])];
}

/**
 * A change as a share of the base's total, as in `report --diff`.
 * @param {Selected} selected
 * @param {number} change
 */
export function shareOfChange({ base, weight }, change) {
  return withSign(change, `${((100 * Math.abs(change)) / (base || weight || 1)).toFixed(1)}%`);
}

/**
 * @param {Selected} selected
 * @param {number} weight
 * @param {number} base
 */
export function describeCost(selected, weight, base) {
  const { written } = selected.metric;
  const now = (selected.isApproximate ? "≈ " : "") + formatWeight(written, weight);
  if (!selected.isCompared) return `${now}, ${formatShare(weight, selected.weight)}`;
  return `${formatCost(written, base)} → ${now}, ${shareOfChange(selected, changeOf(weight, base))}`;
}
