// Sorts what a frame stands for into coloured classes.
import { changeOf, codeDepth } from "./costs.js";
import { isDark } from "./dom.js";
import { addTo } from "./selection.js";
/** @import { CallNode } from "./call_tree.js" */
/** @import { Trace } from "./data.js" */
/** @import { Path, Selected } from "./selection.js" */
/** @import { Frame } from "./written.js" */

/**
 * @typedef {object} Shade
 * @property {string} label
 * @property {string[]} colours that differ a little in lightness, to tell neighbours apart
 *
 * @typedef {{shade: Shade, weight: number}} Stripe
 */

/** @type {Record<string, [hue: number, saturation: number]>} */
const KNOWN_SHADES = {
  exact: [160, 48],
  inferred: [42, 92],
  ambiguous: [280, 55],
  "module only": [215, 22],
  unknown: [4, 80],
  unoptimized: [335, 70],
  "tier 0": [14, 88],
  "tier 0, instrumented": [36, 92],
  "tier 1, instrumented": [62, 62],
  OSR: [275, 60],
  "tier 1": [140, 48],
  optimized: [178, 50],
  precompiled: [212, 72],
  "tier not known": [215, 12],
  unnamed: [215, 12],
  "your code": [32, 92],
  "other code": [208, 58],
  running: [150, 50],
  ready: [44, 92],
  blocked: [8, 76],
  idle: [215, 14],
};
const GOLDEN_ANGLE = 137.5;
const [GAINED_HUE, LOST_HUE] = [6, 212];

/**
 * @param {string} label
 * @param {number} hue
 * @param {number} saturation
 * @returns {Shade}
 */
function makeShade(label, hue, saturation) {
  const [strength, lightness] = isDark() ? [0.75, 28] : [1, 72];
  const colours = [3, 0, 4.5, 1.5, 6].map(
    (offset) => `hsl(${hue} ${saturation * strength}% ${lightness + offset}%)`,
  );
  return { label, colours };
}

/**
 * @param {string} label
 * @param {number} change from -1 for what has vanished to 1 for what is new
 * @returns {Shade}
 */
function makeChangeShade(label, change) {
  const strength = Math.sqrt(Math.abs(change));
  const lightness = isDark() ? 24 + 14 * strength : 90 - 24 * strength;
  return { label, colours: [`hsl(${change > 0 ? GAINED_HUE : LOST_HUE} ${85 * strength}% ${lightness}%)`] };
}

/**
 * The colourings that mean something for the selection, the best first.
 * @param {Selected} selected
 */
export function coloursFor({ trace, metric, isCompared }) {
  if (isCompared) return ["change"];
  const isMine = trace.written.frames.filter(({ grade }) => grade !== "label").map((frame) => frame.isMine);
  const isAllExact = trace.written.frames.every(({ grade }) => grade === "exact" || grade === "label");
  // A colouring that would be all one colour comes last, or not at all.
  const owner = isMine.includes(true) && isMine.includes(undefined) ? ["owner"] : [];
  const ofCode = [...owner, ...(isAllExact ? ["module", "tier", "grade"] : ["grade", "tier", "module"])];
  return metric.name === "wall" ? ["state", ...ofCode] : ofCode;
}

export class Colouring {
  /**
   * @param {Trace} trace
   * @param {string} mode one from coloursFor
   */
  constructor(trace, mode) {
    this.trace = trace;
    this.mode = mode;
    /** For what is no code. */
    this.neutral = makeShade("", 40, 6);
    /** @type {Map<string, Shade>} */
    this.shades = new Map();
    this.byFrame = trace.frames.map((frame) =>
      frame.grade === "label" || frame.grade === "group" ? this.neutral : this.shadeOfCode(frame),
    );
    /** @type {WeakMap<CallNode, Stripe[]>} */
    this.known = new WeakMap();
  }

  /**
   * @param {string} label
   * @param {boolean} isModule
   */
  shadeCalled(label, isModule = false) {
    const key = isModule ? `${label}!` : label;
    const [hue, saturation] = isModule
      ? [(210 + this.shades.size * GOLDEN_ANGLE) % 360, 62]
      : KNOWN_SHADES[label];
    const shade = this.shades.get(key) ?? makeShade(label, hue, saturation);
    this.shades.set(key, shade);
    return shade;
  }

  /** @param {Frame} frame */
  shadeOfCode({ name, grade, tier, isMine }) {
    const { module } = this.trace.names[name];
    const hasModule = module !== "?";
    if (this.mode === "owner")
      return this.shadeCalled(isMine ? "your code" : grade === "unnamed" ? "unnamed" : "other code");
    if (this.mode === "module") return this.shadeCalled(hasModule ? module : "unknown", hasModule);
    if (this.mode === "tier")
      return this.shadeCalled(tier ?? (grade === "unnamed" ? "unnamed" : "tier not known"));
    return this.shadeCalled(grade !== "unnamed" ? grade : hasModule ? "module only" : "unknown");
  }

  /**
   * The heaviest first.
   * @template {{path: Path}} Item
   * @param {Item[]} items
   * @param {(item: Item) => number | undefined} frameOf
   * @param {Shade[]} known are listed even without a weight
   * @returns {Stripe[]}
   */
  split(items, frameOf, known = []) {
    /** @type {Map<Shade, number>} */
    const sums = new Map(known.map((shade) => [shade, 0]));
    for (const item of items) {
      const { stack, weight } = item.path;
      const shade = this.mode === "state" ? this.shadeCalled(stack.state) : this.byFrame[frameOf(item) ?? -1];
      addTo(sums, shade ?? this.neutral, weight);
    }
    return [...sums].map(([shade, weight]) => ({ shade, weight })).sort((a, b) => b.weight - a.weight);
  }

  /** @param {CallNode} node */
  stripes(node) {
    const { weight, base, size, branches, depth } = node;
    if (size === 0) return [{ shade: this.neutral, weight: 0 }];
    if (this.mode === "change")
      return [{ shade: makeChangeShade("", changeOf(weight, base) / Math.max(weight, base)), weight: size }];
    const stripes = this.known.get(node) ?? this.split(branches, ({ frames }) => frames[depth - 1]);
    this.known.set(node, stripes);
    return stripes;
  }

  /**
   * Each stack counts once, for the code that it was in. A comparison's classes have no weights.
   * @param {CallNode} node
   */
  legend({ selected, branches }) {
    if (this.mode === "change")
      return [makeChangeShade("gained", 0.8), makeChangeShade("same", 0), makeChangeShade("lost", -0.8)].map(
        (shade) => ({ shade, weight: 0 }),
      );
    const known = this.mode === "owner" ? [this.shadeCalled("your code")] : [];
    return this.split(branches, ({ path }) => path.frames[codeDepth(selected, path)], known).filter(
      ({ shade }) => shade.label,
    );
  }
}
