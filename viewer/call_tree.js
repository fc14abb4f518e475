// Stacks merged by name. A node finds its children only when asked, so only what is drawn is ever built.
import { addTo } from "./selection.js";
import { NONE, SHAPE_ADDRESS_ONLY } from "./written.js";
/** @import { Trace } from "./data.js" */
/** @import { Path, Selected } from "./selection.js" */
/** @import { View } from "./view.js" */

/** @typedef {{path: Path, frames: number[]}} Branch a path with its frames as they are drawn */

export class CallNode {
  /**
   * @param {Selected} selected
   * @param {CallNode | null} parent
   * @param {number} name NONE for the root
   */
  constructor(selected, parent, name) {
    this.selected = selected;
    this.parent = parent;
    this.name = name;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.weight = 0;
    this.base = 0;
    /** @type {Branch[]} */
    this.branches = [];
    /** @type {CallNode[] | undefined} */
    this.knownChildren = undefined;
  }

  /** @param {Branch} branch */
  add(branch) {
    this.branches.push(branch);
    this.weight += branch.path.weight;
    this.base += branch.path.base;
  }

  /** The base counts too, or what has vanished since would have no width. */
  get size() {
    return this.weight + this.base;
  }

  /** The largest first. */
  get children() {
    if (this.knownChildren) return this.knownChildren;
    /** @type {Map<number, CallNode>} */
    const byName = new Map();
    for (const branch of this.branches) {
      if (branch.frames.length <= this.depth) continue;
      const name = this.selected.nameOf[branch.frames[this.depth]];
      let child = byName.get(name);
      if (!child) byName.set(name, (child = new CallNode(this.selected, this, name)));
      child.add(branch);
    }
    this.knownChildren = [...byName.values()].sort((a, b) => b.size - a.size || a.name - b.name);
    return this.knownChildren;
  }

  /** The weight of each frame that was merged here: one name can have several grades and tiers. */
  get frames() {
    /** @type {Map<number, number>} */
    const weights = new Map();
    if (this.parent)
      for (const { path, frames } of this.branches) addTo(weights, frames[this.depth - 1], path.weight);
    return weights;
  }

  /** From the root to this node. */
  get lineage() {
    /** @type {CallNode[]} */
    const nodes = [this];
    for (let node = this.parent; node; node = node.parent) nodes.push(node);
    return nodes.reverse();
  }

  get names() {
    return this.lineage.slice(1).map(({ name }) => name);
  }

  /**
   * Goes down by the names, and passes over those that are not there: another view can lack a process's frame,
   * a helper, or all that is not the user's code.
   * @param {number[]} names
   */
  follow(names) {
    /** @type {CallNode} */
    let node = this;
    for (const name of names) node = node.children.find((child) => child.name === name) ?? node;
    return node;
  }

  /**
   * The largest nodes below this one that have one of the names, drawn or not.
   * @param {Set<number>} names
   * @param {number} most
   */
  search(names, most) {
    const { nameOf } = this.selected;
    /** @type {Map<Branch, number>} */
    const lastMatches = new Map();
    for (const branch of this.branches)
      lastMatches.set(
        branch,
        branch.frames.findLastIndex((frame) => names.has(nameOf[frame])),
      );
    const found = [];
    /** @type {CallNode[]} the largest last */
    const open = [this];
    for (let node; found.length < most && (node = open.pop());) {
      if (names.has(node.name)) found.push(node);
      const { depth } = node;
      open.push(
        ...node.children.filter(({ branches }) =>
          branches.some((branch) => (lastMatches.get(branch) ?? NONE) >= depth),
        ),
      );
      open.sort((a, b) => a.size - b.size);
    }
    return found;
  }
}

/**
 * Nine times "clr!?" says no more than once does.
 * @param {Trace} trace
 * @param {number[]} frames
 */
export function withUnnamedMerged(trace, frames) {
  return frames.filter((frame, depth) => {
    const { grade, name } = trace.frames[frame];
    return grade !== "unnamed" || depth === 0 || name !== trace.frames[frames[depth - 1]].name;
  });
}

/**
 * @param {Selected} selected
 * @param {Branch[]} branches
 */
function makeRoot(selected, branches) {
  const root = new CallNode(selected, null, NONE);
  for (const branch of branches) root.add(branch);
  return root;
}

/**
 * Such a zoom was made with one process picked. It holds for all of them if they are not told apart.
 * @param {Trace} trace
 * @param {number[]} zoom
 */
export function startsBelowProcess({ processFrames, frames }, zoom) {
  return zoom.length > 0 && !processFrames.some((frame) => frames[frame].name === zoom[0]);
}

/**
 * The tree in the view's direction. It has only the stacks that the other direction is zoomed to, so inverting
 * keeps the zoom; `within` is that zoom's name, or NONE.
 * @param {Selected} selected
 * @param {View} view
 */
export function buildCallTree(selected, view) {
  const { trace, paths } = selected;
  const groupsProcesses =
    !selected.isCompared &&
    !startsBelowProcess(trace, view.zoom) &&
    paths.some(({ stack }) => stack.process !== paths[0].stack.process);
  const merges = view.merged && trace.frames.some(({ grade }) => grade === "unnamed");
  const downwards = paths.map((path) => {
    const groups = groupsProcesses ? [trace.processFrames[path.stack.process]] : [];
    // A lone address is a leaf, and must not pass for the root of a stack.
    if (path.stack.shape === SHAPE_ADDRESS_ONLY) groups.push(trace.addressOnlyFrame);
    const frames = merges ? withUnnamedMerged(trace, path.frames) : path.frames;
    return { path, frames: groups.length > 0 ? groups.concat(frames) : frames };
  });
  const turn = (/** @type {Branch[]} */ branches) =>
    branches.map(({ path, frames }) => ({ path, frames: [...frames].reverse() }));
  if (!view.inverted && view.leaves.length === 0)
    return { root: makeRoot(selected, downwards), within: NONE };
  const other = view.inverted
    ? makeRoot(selected, downwards).follow(view.zoom)
    : makeRoot(selected, turn(downwards)).follow(view.leaves);
  return { root: makeRoot(selected, turn(other.branches)), within: other.name };
}
