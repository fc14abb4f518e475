// The part of a metric that a view selects. It follows src/model/{stack_choice,costs}.c, so that its totals are
// those of `report` with the same options.
import { visitCells } from "./data.js";
import { NONE } from "./written.js";
/** @import { Metric, Row, Stack } from "./data.js" */
/** @import { View } from "./view.js" */

/**
 * @typedef {object} Path
 * @property {Stack} stack
 * @property {number[]} frames as they are charged, from the root on
 * @property {number} weight
 * @property {number} base its weight in the base, scaled
 */

/**
 * @template Key
 * @param {Map<Key, number>} sums
 * @param {Key} key
 * @param {number} weight
 */
export function addTo(sums, key, weight) {
  sums.set(key, (sums.get(key) ?? 0) + weight);
}

/**
 * For each stack of the metric, the frames that are charged; null if a filter drops it.
 * @param {Metric} metric
 * @param {View} view
 */
export function chargedFrames({ trace, content }, { focus, exclude, mine, unnamed, raw }) {
  const { frames, names } = trace;
  const matcher = (/** @type {string[]} */ texts) => {
    const wanted = texts.map((text) => text.toLowerCase());
    const isMatch = frames.map(({ name }) => wanted.some((text) => names[name].searched.includes(text)));
    return (/** @type {number} */ frame) => isMatch[frame];
  };
  const [isFocused, isExcluded] = [matcher(focus), matcher(exclude)];
  const isOnlyModule = (/** @type {number} */ frame) =>
    frames[frame].grade === "unnamed" && !names[frames[frame].name].full.startsWith("?!");
  return content.stacks.map((stack) => {
    let kept = stack.frames;
    if ((focus.length > 0 && !kept.some(isFocused)) || (exclude.length > 0 && kept.some(isExcluded)))
      return null;
    if (unnamed && !kept.slice(-1).some(isOnlyModule)) return null;
    if (mine && !kept.some((frame) => frames[frame].isMine)) return null;
    if (mine) kept = kept.filter((frame) => frames[frame].isMine || frames[frame].grade === "label");
    // With no caller, a helper keeps its cost.
    if (!raw && stack.helpers.size > 0)
      kept = kept.filter((frame, depth) => depth === 0 || !stack.helpers.has(frames[frame].name));
    return stack.standIn === NONE ? kept : [stack.standIn].concat(kept);
  });
}

export class Selected {
  /**
   * @param {Metric} metric
   * @param {View} view
   * @param {(number[] | null)[]} charged from chargedFrames
   */
  constructor(metric, view, charged) {
    const { trace, content, written } = metric;
    this.metric = metric;
    this.trace = trace;
    this.charged = charged;
    this.isOnlyMine = view.mine;
    this.nameOf = view.split ? trace.splitNames : trace.methodNames;
    /** The base has other threads and times, so a comparison is of everything. */
    this.isCompared = view.compare && written.base !== undefined && !view.lanes;
    const whole = { process: NONE, thread: NONE, from: 0, to: trace.written.steps.count };
    const { process, thread, from, to } = this.isCompared ? whole : view;
    this.isApproximate = !written.isExactInRange && to - from < whole.to;

    /** @type {Map<number, number>} of every thread, within the range */
    this.threadWeights = new Map();
    /** @type {Row[]} those of the selected threads, at any time */
    this.rows = [];
    const weights = new Float64Array(content.stacks.length);
    for (const row of content.rows) {
      if (!charged[row.stack.id]) continue;
      let sum = 0;
      visitCells(row, (step, length, weight) => {
        sum += weight * Math.max(Math.min(step + length, to) - Math.max(step, from), 0);
      });
      addTo(this.threadWeights, row.thread, sum);
      if ((process !== NONE && row.stack.process !== process) || (thread !== NONE && row.thread !== thread))
        continue;
      this.rows.push(row);
      weights[row.stack.id] += sum;
    }
    this.weight = weights.reduce((sum, weight) => sum + weight, 0);

    const base = content.stacks.reduce((sum, stack) => sum + (charged[stack.id] ? stack.base : 0), 0);
    const toTotal = base > 0 && this.weight > 0 ? this.weight / base : 1;
    const factor = !this.isCompared
      ? 0
      : written.base?.isScaledToTotal
        ? toTotal
        : (written.base?.factor ?? 0);
    this.base = base * factor;
    /** @type {Path[]} */
    this.paths = [];
    for (const stack of content.stacks) {
      const frames = charged[stack.id];
      if (frames && weights[stack.id] + stack.base * factor > 0)
        this.paths.push({ stack, frames, weight: weights[stack.id], base: stack.base * factor });
    }
  }

  /**
   * For each stack of the metric, whether one of the names is on it.
   * @param {Set<number>} names
   */
  stacksWith(names) {
    const isWanted = this.nameOf.map((name) => Number(names.has(name)));
    return this.charged.map((frames) => frames?.some((frame) => isWanted[frame]) ?? false);
  }

  /**
   * The weight of those rows in each step, also outside the selected range.
   * @param {(row: Row) => boolean} isCounted
   */
  overTime(isCounted) {
    const weights = new Float64Array(this.trace.written.steps.count);
    for (const row of this.rows)
      if (isCounted(row))
        visitCells(row, (first, length, weight) => {
          for (let step = first; step < first + length; step++) weights[step] += weight;
        });
    return weights;
  }
}
