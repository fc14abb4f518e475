// The profile as src/export/html.c writes it, and unpacked for use.
import { splitName } from "./text.js";
/** @import { Name } from "./text.js" */

/**
 * @typedef {object} Written
 * @property {string} title
 * @property {"count" | "nanoseconds" | "bytes"} unit
 * @property {Health} health
 * @property {string[]} names the last two stand in for the rest of a cut stack and for a missing one
 * @property {number[]} helpers the names of PollGC helpers
 * @property {Frame[]} frames
 * @property {number[]} nodes for each node of the stack tree: its id less its parent's, and its frame
 * @property {{label: string, process: number, processLabel: string}[]} threads
 * @property {number[]} rows for each row: thread, node, shape and a count of cells; then for each of those
 *   cells its step less the previous one's, and its weight
 * @property {{milliseconds: number, first: number, count: number}} steps
 * @property {Marker[]} markers
 *
 * @typedef {object} Health
 * @property {string} verdict the lines that open a report
 * @property {boolean} complete
 * @property {string} metric
 * @property {string[]} warnings
 * @property {{key: string, text: string, advice: string, percent: number}[]} causes
 * @property {number} markersLeftOut
 *
 * @typedef {object} Frame
 * @property {number} name
 * @property {"exact" | "inferred" | "ambiguous" | "unnamed" | "label" | "group"} grade a label is no code, and
 *   a group only arranges the graph
 * @property {string} [cause]
 * @property {string} [tier]
 * @property {string} [file]
 * @property {number} [line]
 *
 * @typedef {object} Marker stands for `count` markers that start in one step
 * @property {"gc" | "jit" | "exception" | "rundown" | "loss"} kind
 * @property {number} start in milliseconds
 * @property {number} end
 * @property {number} process
 * @property {number} count
 * @property {string} [text]
 *
 * @typedef {object} Stack
 * @property {number} id
 * @property {number} process
 * @property {number} shape
 * @property {number[]} raw its frames from the root on
 * @property {number[]} folded the same without PollGC helpers
 *
 * @typedef {object} Row one stack on one thread
 * @property {number} thread
 * @property {Stack} stack
 * @property {number} first where its cells are in `Written.rows`
 * @property {number} end
 */

export const NONE = -1;
export const SHAPE_CUT = 1;
export const SHAPE_ADDRESS_ONLY = 2;

export class Profile {
  /** @param {Written} written */
  constructor(written) {
    this.written = written;
    this.frames = [...written.frames];
    /** @type {Name[]} */
    this.names = written.names.map((name) => splitName(name, true));
    for (const frame of this.frames)
      if (frame.grade === "label") this.names[frame.name] = splitName(written.names[frame.name], false);
    this.helpers = new Set(written.helpers);
    this.cutFrame = this.frames.push({ name: this.names.length - 2, grade: "label" }) - 1;
    this.noStackFrame = this.frames.push({ name: this.names.length - 1, grade: "label" }) - 1;
    this.addressOnlyFrame = this.addGroup("[sampled address only]");

    /** @type {Map<number, {label: string, frame: number}>} */
    this.processes = new Map();
    for (const { process, processLabel: label } of written.threads)
      if (!this.processes.has(process)) this.processes.set(process, { label, frame: this.addGroup(label) });

    this.parents = new Int32Array(written.nodes.length / 2).map((_, node) => node - written.nodes[2 * node]);
    /** @type {Stack[]} */
    this.stacks = [];
    this.rows = this.readRows();
  }

  /** @param {string} label */
  addGroup(label) {
    const name = splitName(label, false);
    name.brief = name.full.replace(/^Process /, "");
    return this.frames.push({ name: this.names.push(name) - 1, grade: "group" }) - 1;
  }

  readRows() {
    const { rows: numbers, threads } = this.written;
    /** @type {Map<string, Stack>} */
    const known = new Map();
    /** @type {Row[]} */
    const rows = [];
    for (let at = 0; at < numbers.length;) {
      const [thread, node, shape, cells] = numbers.slice(at, at + 4);
      const { process } = threads[thread];
      const key = `${process} ${node} ${shape}`;
      const stack = known.get(key) ?? this.addStack(process, node, shape);
      known.set(key, stack);
      const first = at + 4;
      at = first + 2 * cells;
      rows.push({ thread, stack, first, end: at });
    }
    return rows;
  }

  /**
   * Follows src/model/costs.c, so that the totals are those of `report`.
   * @param {number} process
   * @param {number} leaf
   * @param {number} shape
   */
  addStack(process, leaf, shape) {
    const raw = [];
    for (let node = leaf; node !== NONE; node = this.parents[node])
      raw.push(this.written.nodes[2 * node + 1]);
    const outermost = leaf !== NONE && shape === SHAPE_CUT ? 1 : 0;
    if (leaf === NONE) raw.push(this.noStackFrame);
    else if (shape === SHAPE_CUT) raw.push(this.cutFrame);
    raw.reverse();
    // With no caller, a helper keeps its cost.
    const folded = raw.filter(
      (frame, depth) => depth <= outermost || !this.helpers.has(this.frames[frame].name),
    );
    const stack = {
      id: this.stacks.length,
      process,
      shape,
      raw,
      folded: folded.length < raw.length ? folded : raw,
    };
    this.stacks.push(stack);
    return stack;
  }

  /**
   * @param {Row} row
   * @param {(step: number, weight: number) => void} visit
   */
  visitCells(row, visit) {
    const numbers = this.written.rows;
    for (let at = row.first, step = 0; at < row.end; at += 2) {
      step += numbers[at];
      visit(step, numbers[at + 1]);
    }
  }

  /**
   * When a step starts, in seconds.
   * @param {number} step
   */
  secondsAt(step) {
    const { first, milliseconds } = this.written.steps;
    return ((first + step) * milliseconds) / 1000;
  }

  /**
   * The inverse of secondsAt, with a fraction.
   * @param {number} seconds
   */
  stepAt(seconds) {
    const { first, milliseconds } = this.written.steps;
    return (seconds * 1000) / milliseconds - first;
  }
}
