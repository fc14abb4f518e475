// The page's data, unpacked for use. A metric's stacks are unpacked when it is first shown.
import { makeName, plainName } from "./text.js";
import { NONE, SHAPE_CUT } from "./written.js";
/** @import { Name } from "./text.js" */
/** @import { CostRules, Written, WrittenMetric } from "./written.js" */

/**
 * @typedef {"running" | "ready" | "blocked" | "idle"} State
 *
 * @typedef {object} Stack
 * @property {number} id within its metric
 * @property {number} process NONE for a stack of the base
 * @property {number} shape
 * @property {number[]} frames from the root on, as recorded
 * @property {number} standIn the frame for the rest of a cut stack or for a missing one, or NONE
 * @property {Set<number>} helpers
 * @property {State} state
 * @property {number} base its weight in the base
 *
 * @typedef {object} Row one stack on one thread
 * @property {number} thread
 * @property {Stack} stack
 * @property {number[]} numbers
 * @property {number} first where its cells are in `numbers`
 * @property {number} end
 */

export const IDLE_LABEL = "[blocked: idle]";

/** @type {Record<string, string | undefined>} */
const METRIC_LABELS = { cpu: "CPU", wall: "Wall time", time: "Sampled time" };

/**
 * @param {Row} row
 * @param {(step: number, length: number, weight: number) => void} visit the weight is that of each step
 */
export function visitCells({ numbers, first, end }, visit) {
  for (let at = first, step = 0; at < end; at += 2) {
    const length = numbers[at] < 0 ? -numbers[at++] : 1;
    step += numbers[at];
    visit(step, length, numbers[at + 1]);
  }
}

export class Metric {
  /**
   * @param {Trace} trace
   * @param {WrittenMetric} written
   */
  constructor(trace, written) {
    this.trace = trace;
    this.written = written;
    this.name = written.name;
    this.label = METRIC_LABELS[this.name] ?? this.name[0].toUpperCase() + this.name.slice(1);
    /** @type {{stacks: Stack[], rows: Row[]} | undefined} */
    this.knownContent = undefined;
  }

  get content() {
    return (this.knownContent ??= this.unpack());
  }

  unpack() {
    const { trace, written } = this;
    /** @type {Stack[]} */
    const stacks = [];
    /** @type {Row[]} */
    const rows = [];
    const stackOf = this.stackFinder(stacks, written);
    const parts = written.rows ? [written] : trace.written.metrics.filter((part) => part.isOfThreadStates);
    for (const { rows: numbers = [] } of parts)
      for (let at = 0; at < numbers.length;) {
        const thread = numbers[at];
        const stack = stackOf(trace.written.threads[thread].process, numbers[at + 1], numbers[at + 2]);
        let cells = numbers[at + 3];
        const first = (at += 4);
        for (; cells > 0; cells--) at += numbers[at] < 0 ? 3 : 2;
        rows.push({ thread, stack, numbers, first, end: at });
      }
    if (written.base) {
      const numbers = written.base.rows;
      const baseStackOf = this.stackFinder(stacks, written.base);
      for (let at = 0; at < numbers.length; at += 3)
        baseStackOf(NONE, numbers[at], numbers[at + 1]).base += numbers[at + 2];
    }
    return { stacks, rows };
  }

  /**
   * Gives a function that finds a stack, and adds it to `stacks` if it is new.
   * @param {Stack[]} stacks
   * @param {CostRules} rules
   */
  stackFinder(stacks, rules) {
    const { trace } = this;
    const helpers = new Set(rules.helpers);
    const [cut, missing] = [trace.standIn(rules.cutName), trace.standIn("[no stack]")];
    const keysPerProcess = 4 * (trace.written.nodes.length + 1);
    /** @type {Map<number, Stack>} */
    const known = new Map();
    return (/** @type {number} */ process, /** @type {number} */ node, /** @type {number} */ shape) => {
      const key = (process + 1) * keysPerProcess + 4 * (node + 1) + shape;
      let stack = known.get(key);
      if (stack) return stack;
      const frames = trace.framesOf(node).reverse();
      const standIn = node === NONE ? missing : shape === SHAPE_CUT ? cut : NONE;
      const state = trace.stateOf(frames.at(-1));
      stack = { id: stacks.length, process, shape, frames, standIn, helpers, state, base: 0 };
      stacks.push(stack);
      known.set(key, stack);
      return stack;
    };
  }
}

export class Trace {
  /** @param {Written} written */
  constructor(written) {
    this.written = written;
    this.frames = [...written.frames];
    const labels = new Set(this.frames.filter(({ grade }) => grade === "label").map(({ name }) => name));
    /** @type {Name[]} */
    this.names = written.names.map((forms, id) => (labels.has(id) ? plainName(forms[0]) : makeName(forms)));
    /** @type {Map<string, number>} */
    this.standIns = new Map();
    for (const rules of written.metrics.flatMap((metric) => (metric.base ? [metric, metric.base] : [metric])))
      this.standIn(rules.cutName);
    this.standIn("[no stack]");
    this.addressOnlyFrame = this.addFrame("[sampled address only]", "group");
    this.processFrames = written.processes.map((label) => this.addFrame(label, "group"));
    /** For each frame, its name with and without details such as a line. */
    this.splitNames = Int32Array.from(this.frames, ({ name }) => name);
    this.methodNames = Int32Array.from(this.frames, ({ name, method }) => method ?? name);
    this.tellNamesApart(this.methodNames);
    this.tellNamesApart(this.splitNames);
    this.metrics = written.metrics.map((metric) => new Metric(this, metric));
  }

  /**
   * @param {string} text
   * @param {"label" | "group"} grade
   */
  addFrame(text, grade) {
    return this.frames.push({ name: this.names.push(plainName(text)) - 1, grade }) - 1;
  }

  /** @param {string} text */
  standIn(text) {
    const frame = this.standIns.get(text) ?? this.addFrame(text, "label");
    this.standIns.set(text, frame);
    return frame;
  }

  /**
   * Gives methods whose short names are the same their namespaces, or else their arguments.
   * @param {Int32Array} ids
   */
  tellNamesApart(ids) {
    /** @type {Map<string, Name[]>} */
    const byShort = new Map();
    for (const id of new Set(ids)) {
      const name = this.names[id];
      const group = byShort.get(name.short);
      if (group) group.push(name);
      else byShort.set(name.short, [name]);
    }
    for (const group of byShort.values()) {
      if (group.length === 1) continue;
      const forms = /** @type {const} */ (["signature", "qualified"]);
      const form = forms.find((key) => new Set(group.map((name) => name[key])).size === group.length);
      for (const name of group) name.label = name[form ?? "full"];
    }
  }

  /**
   * From the leaf to the root.
   * @param {number} node
   */
  framesOf(node) {
    const { nodes } = this.written;
    const frames = [];
    for (; node !== NONE; node -= nodes[2 * node]) frames.push(nodes[2 * node + 1]);
    return frames;
  }

  /**
   * The leaf of a wait is a label that says so.
   * @param {number | undefined} leaf
   * @returns {State}
   */
  stateOf(leaf) {
    if (leaf === undefined || this.frames[leaf].grade !== "label") return "running";
    const { full } = this.names[this.frames[leaf].name];
    if (full === "[ready]") return "ready";
    return full === IDLE_LABEL ? "idle" : full.startsWith("[blocked: ") ? "blocked" : "running";
  }

  /** @param {string} name */
  metricCalled(name) {
    return this.metrics.find((metric) => metric.name === name);
  }

  /** @param {number} process */
  processLabel(process) {
    return this.names[this.frames[this.processFrames[process]].name].brief;
  }

  /**
   * With its process, if there are several.
   * @param {number} thread
   */
  threadLabel(thread) {
    const { threads, processes } = this.written;
    const of = processes.length > 1 ? ` of ${this.processLabel(threads[thread].process)}` : "";
    return plainName(threads[thread].label).full + of;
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

  /**
   * The steps that cover a stretch of time, with a margin on each side.
   * @param {number} start in microseconds
   * @param {number} end
   * @param {number} margin a share of its length
   */
  stepsAround(start, end, margin) {
    const { count } = this.written.steps;
    const extra = (end - start) * margin;
    const from = Math.min(Math.max(Math.floor(this.stepAt((start - extra) / 1e6)), 0), count - 1);
    return { from, to: Math.min(Math.max(Math.ceil(this.stepAt((end + extra) / 1e6)), from + 1), count) };
  }
}
