// The page's data as src/export/html*.c write it. An id of NONE stands for what is not known or is left out.

/**
 * @typedef {object} Written
 * @property {string} title
 * @property {{isComplete: boolean, verdict: string, warnings: string[], markersLeftOut: number}} health
 * @property {WrittenMetric[]} metrics
 * @property {number} firstMetric
 * @property {boolean} opensWithMetric
 * @property {boolean} splitsMethods
 * @property {Story} [story]
 * @property {{milliseconds: number, first: number, count: number, skipsQuietStart: boolean}} steps if a quiet
 *   start is skipped, step 0 stands for all of it
 * @property {Marker[]} markers
 * @property {[full: string, signature: string, qualified: string, short: string][]} names
 * @property {Frame[]} frames
 * @property {number[]} nodes for each node of the stack tree: its id less its parent's, and its frame
 * @property {Excerpt[]} excerpts
 * @property {{label: string, process: number}[]} threads
 * @property {string[]} processes
 *
 * @typedef {object} CostRules
 * @property {string} verdict the lines that open a report
 * @property {number[]} helpers the names whose cost goes to their callers
 * @property {string} helperKind
 * @property {number} inHelpers
 * @property {string} cutName stands in for the rest of a cut stack
 * @property {string} howCut
 * @property {number} inCutStacks
 *
 * @typedef {CostRules & MetricFacts} WrittenMetric
 * @typedef {object} MetricFacts
 * @property {string} name
 * @property {Unit} unit
 * @property {number} total
 * @property {boolean} isOfThreadStates
 * @property {boolean} isExactInRange
 * @property {{key: string, text: string, advice: string, isMain: boolean, percent: number}[]} causes
 * @property {number[]} [rows] for each row: thread, node, shape and a count of cells; then for each cell its
 *   step less the previous one's, and its weight. A cell that repeats starts with its count of steps, negated.
 *   A metric without rows is the sum of the other thread states.
 * @property {CostRules & BaseFacts} [base]
 *
 * @typedef {object} BaseFacts
 * @property {string} comparison
 * @property {number} factor
 * @property {boolean} isScaledToTotal
 * @property {number[]} rows for each row: node, shape and weight
 *
 * @typedef {"count" | "nanoseconds" | "bytes"} Unit
 *
 * @typedef {object} Frame
 * @property {number} name
 * @property {number} [method] the name without version, IL offset and line, if that is another
 * @property {"exact" | "inferred" | "ambiguous" | "unnamed" | "label" | "group"} grade a label is no code, and
 *   a group only arranges the graph
 * @property {string} [cause]
 * @property {string} [tier]
 * @property {string} [file]
 * @property {number} [line]
 * @property {number} [excerpt]
 * @property {boolean} [isMine]
 *
 * @typedef {{file: string, firstLine: number, text: string, note: string}} Excerpt
 *
 * @typedef {object} Marker stands for `count` markers that start in one step
 * @property {"gc" | "jit" | "exception" | "rundown" | "loss"} kind
 * @property {number} start in milliseconds
 * @property {number} end
 * @property {number} process
 * @property {number} count
 * @property {string} [text]
 */

/**
 * Instants and lengths here are in microseconds, and costs in nanoseconds.
 * @typedef {object} HotMethod
 * @property {string} text
 * @property {number} name NONE unless it is a frame's
 * @property {number} self
 * @property {boolean} [isActivity] of the runtime, such as compiling; it has the cost of the unnamed code below it
 * @property {{name: number, caller: number, thread: number}} [share] it is this part of an unnamed leaf's cost
 *
 * @typedef {object} Story
 * @property {ThreadLane[]} threadLanes
 * @property {ProcessLane[]} processLanes in the order of their exits
 * @property {boolean} areStatesEstimated
 * @property {number} [shutdownFrom]
 * @property {string} hotMetric
 * @property {HotMethod[]} hotMethods
 * @property {boolean} areUnnamedSplit among the hot methods, by their callers
 * @property {Finding[]} findings
 * @property {[...WrittenSpan, ...[...WrittenSpan, wakingNode: number][]][]} waits each with its chain's links
 * @property {string[]} activities
 *
 * @typedef {[thread: number, start: number, length: number, ns: number, activity: number, flags: number,
 *   node: number]} WrittenSpan
 *
 * @typedef {object} ThreadLane
 * @property {number} thread
 * @property {number} [running]
 * @property {number} [ready]
 * @property {number} [blocked]
 * @property {number} idle a part of the blocked time
 * @property {number[]} segments for each: its start less the previous one's end, its length, its percentages
 *   running, ready and blocked, 1 if it sums up several spans, and its longest wait
 *
 * @typedef {object} ProcessLane
 * @property {number} process
 * @property {number} [start]
 * @property {number} [exit]
 * @property {string} [ending]
 * @property {number} [sincePreviousExit] in a shutdown
 * @property {string} [rank]
 * @property {[start: number, end: number, ns: number, count: number][]} pauses for the GC
 *
 * @typedef {{text: string, name?: number, thread?: number, process?: number}} Mention
 * @typedef {{prefix: string, pieces: (string | Mention)[], wait: number, link: number}} Sentence
 * @typedef {Sentence | {text: string}} Finding one line of a report
 */

export const NONE = -1;
export const SHAPE_CUT = 1;
export const SHAPE_ADDRESS_ONLY = 2;
export const SEGMENT_SIZE = 7;
export const SPAN_FLAGS = {
  isIdle: 1,
  isUnfinished: 2,
  beganBefore: 4,
  isStackLeftOut: 8,
  holdsLock: 16,
  closesDeadlock: 32,
};
