// What each method, or each line, costs in some paths.
import { NONE } from "./written.js";
/** @import { Path, Selected } from "./selection.js" */

/** @typedef {{id: number, self: number, total: number, baseSelf: number, baseTotal: number}} Cost */

/** A smaller part of a cost is what rounding the base's scale can leave. */
const ROUNDING = 1e-9;

/**
 * @param {number} weight
 * @param {number} base
 */
export function changeOf(weight, base) {
  return Math.abs(weight - base) > weight * ROUNDING ? weight - base : 0;
}

/** Adds up costs by id. An id counts once a stack, however often it recurs. */
export class Ledger {
  /** @param {number} size */
  constructor(size) {
    /** @type {(Cost | undefined)[]} */
    this.byId = new Array(size).fill(undefined);
    this.lastStacks = new Int32Array(size).fill(NONE);
  }

  /**
   * @param {number} id
   * @param {Path} path
   * @param {boolean} isSelf
   */
  charge(id, { stack, weight, base }, isSelf) {
    const cost = (this.byId[id] ??= { id, self: 0, total: 0, baseSelf: 0, baseTotal: 0 });
    if (isSelf) {
      cost.self += weight;
      cost.baseSelf += base;
    }
    if (this.lastStacks[id] === stack.id) return;
    this.lastStacks[id] = stack.id;
    cost.total += weight;
    cost.baseTotal += base;
  }

  /** The most expensive first. */
  costs() {
    return this.byId
      .filter((cost) => cost !== undefined)
      .sort((a, b) => b.total - a.total || b.self - a.self);
  }
}

/**
 * @param {Selected} selected
 * @param {Path[]} paths
 */
export function methodCosts({ trace, nameOf }, paths) {
  const ledger = new Ledger(trace.names.length);
  for (const path of paths) {
    const { frames } = path;
    for (let depth = 0; depth < frames.length; depth++)
      ledger.charge(nameOf[frames[depth]], path, depth === frames.length - 1);
  }
  return ledger.costs();
}

/**
 * @param {Selected} selected
 * @param {Path[]} paths
 * @param {number} name
 * @param {-1 | 1} direction -1 gives the callers and 1 the callees
 */
export function relatedCosts({ trace, nameOf }, paths, name, direction) {
  const ledger = new Ledger(trace.names.length);
  for (const path of paths)
    for (let depth = 0; depth < path.frames.length; depth++) {
      const other = depth + direction;
      if (nameOf[path.frames[depth]] === name && other >= 0 && other < path.frames.length)
        ledger.charge(nameOf[path.frames[other]], path, false);
    }
  return ledger.costs();
}

/**
 * The depth of the innermost frame that is code, or NONE.
 * @param {Selected} selected
 * @param {Path} path
 */
export function codeDepth({ trace }, { frames }) {
  let depth = frames.length - 1;
  while (depth >= 0 && trace.frames[frames[depth]].grade === "label") depth--;
  return depth;
}
