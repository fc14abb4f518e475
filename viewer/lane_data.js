// The lanes of processes and threads, unpacked, and which of them a view shows.
import { NONE, SEGMENT_SIZE, SPAN_FLAGS } from "./written.js";
/** @import { Trace } from "./data.js" */
/** @import { View } from "./view.js" */
/** @import { ProcessLane, Story, ThreadLane, WrittenSpan } from "./written.js" */

/**
 * @typedef {object} Segment times are in microseconds
 * @property {number} start
 * @property {number} end
 * @property {[running: number, ready: number, blocked: number]} percentages
 * @property {boolean} isSum of several spans, too short to draw one by one
 * @property {number} wait the longest, or NONE
 *
 * @typedef {Record<keyof SPAN_FLAGS, boolean> & SpanFacts} Span a wait, or what a thread behind it did
 * @typedef {object} SpanFacts
 * @property {number} thread NONE if a filter left it out of the page
 * @property {number} start
 * @property {number} end
 * @property {number} ns 0 if the trace does not tell what the thread did
 * @property {string} activity
 * @property {number} node
 * @property {number} wakingNode its stack when it ended the wait before it in the chain
 *
 * @typedef {{process: ProcessLane, threads: ThreadLane[], quiet: Set<ThreadLane>, opensExpanded: boolean}} Family
 * @typedef {{kind: "process", family: Family, isExpanded: boolean} | {kind: "thread", family: Family, lane: ThreadLane}
 *   | {kind: "quiet", family: Family, isExpanded: boolean}
 *   | {kind: "exits", family: Family, others: Family[]}} LaneRow `exits` stands for a run of quick ones
 */

/** A thread that is idle but for this share of the time is quiet. */
const QUIET_SHARE = 0.01;
const FEWEST_QUIET_THREADS_FOLDED = 3;
const MOST_PROCESSES_EXPANDED = 3;
/** Of a long shutdown's exits, only this many with the longest pauses before them have a lane at first. */
const MOST_EXITS_SHOWN = 10;

export class LaneData {
  /**
   * @param {Trace} trace
   * @param {Story} story
   */
  constructor(trace, story) {
    this.trace = trace;
    this.story = story;
    /** @type {Map<ThreadLane, Segment[]>} */
    this.knownSegments = new Map();
    const cited = story.findings.flatMap((line) =>
      "wait" in line && line.wait !== NONE ? this.chainOf(line.wait) : [],
    );
    const citedThreads = [...new Set(cited.map(({ thread }) => thread))].reverse();
    const { steps, threads } = trace.written;
    const least = QUIET_SHARE * steps.count * steps.milliseconds * 1e6;
    const isQuiet = (/** @type {ThreadLane} */ { thread, running = 0, ready = 0, blocked = 0, idle }) =>
      running + ready + blocked - idle < least && !citedThreads.includes(thread);

    /** @type {Map<number, Family>} */
    const byProcess = new Map(
      story.processLanes.map((process) => [
        process.process,
        { process, threads: [], quiet: new Set(), opensExpanded: false },
      ]),
    );
    // The threads of the findings come first, and then those that ran most.
    const lanes = [...story.threadLanes].sort(
      (a, b) =>
        citedThreads.indexOf(b.thread) - citedThreads.indexOf(a.thread) ||
        (b.running ?? 0) - (a.running ?? 0),
    );
    for (const lane of lanes) byProcess.get(threads[lane.thread].process)?.threads.push(lane);
    this.families = this.inOrder([...byProcess.values()]);
    const withThreads = this.families.filter((family) => family.threads.length > 0);
    for (const family of withThreads) {
      const quiet = family.threads.filter(isQuiet);
      if (quiet.length >= FEWEST_QUIET_THREADS_FOLDED && quiet.length < family.threads.length)
        family.quiet = new Set(quiet);
      family.opensExpanded = withThreads.length <= MOST_PROCESSES_EXPANDED || family === withThreads[0];
    }
  }

  /**
   * In a shutdown the last to exit comes first, since it held up the rest. Otherwise the busiest does.
   * @param {Family[]} families in the order of their exits
   */
  inOrder(families) {
    const runningOf = (/** @type {Family} */ { threads }) =>
      threads.reduce((sum, lane) => sum + (lane.running ?? 0), 0);
    const hasExited = (/** @type {Family} */ { process }) =>
      this.story.shutdownFrom !== undefined && process.exit !== undefined;
    const others = families
      .filter((family) => !hasExited(family))
      .sort((a, b) => runningOf(b) - runningOf(a));
    return [...families.filter(hasExited).reverse(), ...others];
  }

  /** @param {ThreadLane} lane */
  segmentsOf(lane) {
    let segments = this.knownSegments.get(lane);
    if (segments) return segments;
    this.knownSegments.set(lane, (segments = []));
    for (let at = 0, end = 0; at < lane.segments.length; at += SEGMENT_SIZE) {
      const [gap, length, running, ready, blocked, isSum, wait] = lane.segments.slice(at, at + SEGMENT_SIZE);
      const start = end + gap;
      end = start + length;
      segments.push({ start, end, percentages: [running, ready, blocked], isSum: isSum === 1, wait });
    }
    return segments;
  }

  /** @param {number} wait */
  isIdle(wait) {
    return wait !== NONE && (this.story.waits[wait][5] & SPAN_FLAGS.isIdle) !== 0;
  }

  /**
   * The wait, and then each thread behind it.
   * @param {number} wait
   * @returns {Span[]}
   */
  chainOf(wait) {
    if (wait === NONE) return [];
    const [thread, start, length, ns, activity, flags, node, ...links] = this.story.waits[wait];
    /** @type {[...WrittenSpan, number][]} */
    const spans = [[thread, start, length, ns, activity, flags, node, NONE], ...links];
    return spans.map((span) => this.unpackSpan(span));
  }

  /**
   * @param {[...WrittenSpan, number]} span
   * @returns {Span}
   */
  unpackSpan([thread, start, length, ns, activity, bits, node, wakingNode]) {
    const flags = /** @type {Record<keyof SPAN_FLAGS, boolean>} */ (
      Object.fromEntries(Object.entries(SPAN_FLAGS).map(([flag, bit]) => [flag, (bits & bit) !== 0]))
    );
    return {
      ...flags,
      thread,
      start,
      end: start + length,
      ns,
      activity: this.story.activities[activity],
      node,
      wakingNode,
    };
  }

  /**
   * The chosen thread, and those of the chosen wait's chain, are shown whatever is picked or folded.
   * @param {View} view
   * @returns {LaneRow[]}
   */
  rowsFor(view) {
    const needed = new Set([view.lane, view.thread, ...this.chainOf(view.wait).map(({ thread }) => thread)]);
    const picked = view.thread === NONE ? view.process : this.trace.written.threads[view.thread].process;
    const all = this.families.flatMap((family) => {
      const { process } = family.process;
      const isPicked = picked === NONE || picked === process;
      const opensExpanded = family.opensExpanded || picked === process;
      const isExpanded = isPicked && view.thread === NONE && opensExpanded !== view.toggled.includes(process);
      const showsQuiet = view.quiet.includes(process);
      const rowsOf = (/** @type {boolean} */ ofQuiet, /** @type {boolean} */ showsAll) =>
        family.threads
          .filter((lane) => family.quiet.has(lane) === ofQuiet && (showsAll || needed.has(lane.thread)))
          .map((lane) => /** @type {LaneRow} */ ({ kind: "thread", family, lane }));
      /** @type {LaneRow[]} */
      const fold =
        isExpanded && family.quiet.size > 0 ? [{ kind: "quiet", family, isExpanded: showsQuiet }] : [];
      const rows = [...rowsOf(false, isExpanded), ...fold, ...rowsOf(true, isExpanded && showsQuiet)];
      /** @type {LaneRow} */
      const heading = { kind: "process", family, isExpanded };
      return isPicked || rows.length > 0 ? [heading, ...rows] : [];
    });
    return view.exits || picked !== NONE ? all : this.withQuickExitsFolded(all);
  }

  /**
   * @param {LaneRow[]} rows
   * @returns {LaneRow[]}
   */
  withQuickExitsFolded(rows) {
    const pauses = this.families
      .flatMap(({ process }) => process.sincePreviousExit ?? [])
      .sort((a, b) => b - a);
    if (pauses.length <= 2 * MOST_EXITS_SHOWN) return rows;
    /** @type {LaneRow[]} */
    const folded = [];
    rows.forEach((row, index) => {
      const { sincePreviousExit = Infinity, rank } = row.family.process;
      const isAlone = row.kind === "process" && rows[index + 1]?.family !== row.family;
      const last = folded.at(-1);
      if (!isAlone || rank || sincePreviousExit > pauses[MOST_EXITS_SHOWN]) folded.push(row);
      else if (last?.kind === "exits") last.others.push(row.family);
      else folded.push({ kind: "exits", family: row.family, others: [] });
    });
    return folded.map((row) =>
      row.kind === "exits" && row.others.length === 0
        ? { kind: "process", family: row.family, isExpanded: false }
        : row,
    );
  }
}
