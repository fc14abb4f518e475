// Everything that decides what the page shows, and its form in the address.
import { NONE, SPAN_FLAGS } from "./written.js";
/** @import { Trace } from "./data.js" */

/**
 * @typedef {object} View
 * @property {boolean} findings whether they are open
 * @property {boolean} lanes whether they are shown in place of the flame graph
 * @property {string} metric
 * @property {boolean} compare with the base
 * @property {number} process or NONE, like the next
 * @property {number} thread
 * @property {number} from the first step
 * @property {number} to the step after the last
 * @property {string[]} focus
 * @property {string[]} exclude
 * @property {boolean} mine
 * @property {boolean} unnamed whether only the stacks that end in an unnamed frame of a known module are kept
 * @property {boolean} raw whether helpers are kept
 * @property {boolean} split by the details in frames' names
 * @property {boolean} merged whether a run of unnamed frames is drawn as one
 * @property {boolean} inverted
 * @property {number[]} zoom names, from the root on
 * @property {number[]} leaves the zoom of the inverted graph: names, from the leaf on
 * @property {number} method the chosen name, or NONE
 * @property {string} search
 * @property {string} colour empty for the one that suits the metric
 * @property {string} order the column that sorts the methods
 * @property {boolean} ascending
 * @property {number} wait the chosen one, or NONE
 * @property {number} link which part of its chain is shown
 * @property {number} lane the chosen thread, or NONE
 * @property {number[]} toggled processes whose threads are not as the page first shows them
 * @property {boolean} exits whether a shutdown's quick exits each have a lane
 * @property {number[]} quiet processes whose quiet threads are shown
 *
 * @typedef {(changes: Partial<View>, how?: "replace") => void} Go changes the view. With "replace", Back does
 *   not stop at the view before.
 */

const COLOURINGS = ["", "state", "owner", "grade", "tier", "module", "change"];
const ORDERS = ["self", "total", "name", "module"];
/** Shares of a trace's length: of running time that is next to none, and of a wait that looks like a hang. */
const [RESTING_SHARE, HANG_SHARE] = [0.02, 0.2];
/** Browsers refuse a page that changes its address much more often. */
const MILLISECONDS_BETWEEN_REPLACEMENTS = 100;

/**
 * Flame graphs say little of a shutdown or a hang, so the page then opens with the wait that explains it.
 * @param {Trace} trace
 */
function openingWait(trace) {
  const { story, steps, opensWithMetric } = trace.written;
  if (!story || opensWithMetric) return NONE;
  const microseconds = steps.count * steps.milliseconds * 1000;
  const busy = (trace.metricCalled("cpu")?.written.total ?? 0) / 1000 / microseconds;
  const cited = story.findings.flatMap((line) => ("wait" in line && line.wait !== NONE ? [line.wait] : []));
  const isStuck = (/** @type {number} */ wait) => {
    const [, , length, , , flags] = story.waits[wait];
    return (flags & SPAN_FLAGS.isUnfinished) !== 0 && length > HANG_SHARE * microseconds;
  };
  const isAtRest = story.shutdownFrom !== undefined || busy < RESTING_SHARE;
  return cited.find((wait) => isAtRest || (busy < HANG_SHARE && isStuck(wait))) ?? NONE;
}

/**
 * @param {Trace} trace
 * @returns {View}
 */
export function firstView(trace) {
  const { written } = trace;
  const wait = openingWait(trace);
  return {
    findings: true,
    lanes:
      !written.opensWithMetric &&
      (trace.metrics.length === 0 || wait !== NONE || written.story?.shutdownFrom !== undefined),
    metric: trace.metrics.at(written.firstMetric)?.name ?? "",
    compare: written.metrics.some(({ base }) => base),
    process: NONE,
    thread: NONE,
    from: 0,
    to: written.steps.count,
    focus: [],
    exclude: [],
    mine: false,
    unnamed: false,
    raw: false,
    split: written.splitsMethods,
    merged: true,
    inverted: false,
    zoom: [],
    leaves: [],
    method: NONE,
    search: "",
    colour: "",
    order: "self",
    ascending: false,
    wait,
    link: 0,
    lane: NONE,
    toggled: [],
    exits: false,
    quiet: [],
  };
}

export class Address {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.first = firstView(trace);
    /** @type {View | null} */
    this.unwritten = null;
    this.isResting = false;
  }

  /**
   * Only what differs from the first view.
   * @param {View} view
   */
  encode(view) {
    const fields = new URLSearchParams();
    for (const key of /** @type {(keyof View)[]} */ (Object.keys(this.first))) {
      const value = view[key];
      if (JSON.stringify(value) === JSON.stringify(this.first[key])) continue;
      if (key === "focus" || key === "exclude") for (const text of view[key]) fields.append(key, text);
      else if (key === "from" || key === "to") fields.set(key, String(this.trace.secondsAt(view[key])));
      else if (Array.isArray(value)) fields.set(key, value.join("."));
      else fields.set(key, String(typeof value === "boolean" ? Number(value) : value));
    }
    return `#${fields.toString()}`;
  }

  /**
   * Anybody can have written the address, so whatever does not fit this page is ignored.
   * @returns {View}
   */
  read() {
    const { first, trace } = this;
    const { steps, threads, processes, story } = trace.written;
    const fields = new URLSearchParams(location.hash.slice(1));
    this.unwritten = null;
    const ids = (/** @type {string} */ key, /** @type {number} */ count) =>
      (fields.get(key) ?? "")
        .split(".")
        .filter((text) => /^\d+$/.test(text) && Number(text) < count)
        .map(Number);
    const id = (/** @type {string} */ key, /** @type {number} */ count) => ids(key, count).at(0) ?? NONE;
    const choice = (/** @type {"metric" | "colour" | "order"} */ key, /** @type {string[]} */ choices) =>
      choices.find((known) => known === fields.get(key)) ?? first[key];
    const step = (/** @type {"from" | "to"} */ key) => {
      const given = Math.round(trace.stepAt(parseFloat(fields.get(key) ?? "")));
      return Number.isNaN(given) ? first[key] : Math.min(Math.max(given, 0), steps.count);
    };
    const flags = Object.entries(first)
      .filter(([key, value]) => typeof value === "boolean" && ["0", "1"].includes(fields.get(key) ?? ""))
      .map(([key]) => [key, fields.get(key) === "1"]);
    /** @type {View} */
    const view = {
      ...first,
      ...Object.fromEntries(flags),
      ...(step("from") < step("to") && { from: step("from"), to: step("to") }),
      metric: choice(
        "metric",
        trace.metrics.map(({ name }) => name),
      ),
      process: id("process", processes.length),
      thread: id("thread", threads.length),
      focus: fields.getAll("focus").filter(Boolean),
      exclude: fields.getAll("exclude").filter(Boolean),
      zoom: ids("zoom", trace.names.length),
      leaves: ids("leaves", trace.names.length),
      method: id("method", trace.names.length),
      search: fields.get("search") ?? "",
      colour: choice("colour", COLOURINGS),
      order: choice("order", ORDERS),
      wait: fields.has("wait") ? id("wait", story?.waits.length ?? 0) : first.wait,
      link: Math.max(id("link", Infinity), 0),
      lane: id("lane", threads.length),
      toggled: ids("toggled", processes.length),
      quiet: ids("quiet", processes.length),
    };
    view.lanes = story !== undefined && (view.lanes || trace.metrics.length === 0);
    if (view.thread !== NONE && threads[view.thread].process !== view.process) view.process = NONE;
    return view;
  }

  /** @param {View} view */
  push(view) {
    this.flush();
    const address = this.encode(view);
    if (address !== (location.hash || "#")) history.pushState(null, "", address);
  }

  /** @param {View} view */
  replace(view) {
    this.unwritten = view;
    if (this.isResting) return;
    this.flush();
    this.isResting = true;
    setTimeout(() => {
      this.isResting = false;
      if (this.unwritten) this.replace(this.unwritten);
    }, MILLISECONDS_BETWEEN_REPLACEMENTS);
  }

  flush() {
    if (this.unwritten) history.replaceState(null, "", this.encode(this.unwritten));
    this.unwritten = null;
  }
}
