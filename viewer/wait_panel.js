// The chosen wait with the threads behind it and their stacks, or else the chosen thread.
import { withUnnamedMerged } from "./call_tree.js";
import { find, make, makeButton } from "./dom.js";
import { formatDuration, formatSeconds, visible } from "./text.js";
import { NONE } from "./written.js";
/** @import { Trace } from "./data.js" */
/** @import { LaneData, Span } from "./lane_data.js" */
/** @import { Go, View } from "./view.js" */

/** Of the framework's frames above the user's innermost, this many are in view at first. */
const FRAMES_OF_CONTEXT = 3;

/**
 * @param {Trace} trace
 * @param {Span} span
 * @param {number} index in its chain
 */
export function describeSpan(trace, span, index) {
  const doing = `${visible(span.activity)} for ${span.beganBefore && index === 0 ? "at least " : ""}${formatDuration(span.ns)}`;
  if (index === 0) {
    const from = span.beganBefore ? "before the trace" : formatSeconds(span.start / 1e6);
    return `${doing}, from ${from} to ${span.isUnfinished ? "the end of the trace" : formatSeconds(span.end / 1e6)}`;
  }
  const who = span.thread === NONE ? "a thread that the filter leaves out" : trace.threadLabel(span.thread);
  const rest = span.closesDeadlock ? ": a deadlock" : span.ns > 0 ? `, which was ${doing}` : "";
  return `${span.holdsLock ? "held by" : "woken by"} ${who}${rest}`;
}

/**
 * @param {Trace} trace
 * @param {string} heading
 * @param {number} node
 */
function makeStack(trace, heading, node) {
  const items = withUnnamedMerged(trace, trace.framesOf(node)).map((id) => {
    const frame = trace.frames[id];
    const { signature, module, full } = trace.names[frame.name];
    const item = make(
      "li",
      frame.isMine ? "mine" : "",
      signature,
      make("span", "muted", signature.startsWith(`${module}!`) ? "" : module),
    );
    item.title = full;
    return item;
  });
  return [make("h2", "", heading), make("ol", "", ...items)];
}

/**
 * @param {Trace} trace
 * @param {Span} span
 */
function makeStacks(trace, span) {
  const why = span.isStackLeftOut ? "A filter leaves this stack out." : "The trace has no stack for this.";
  return [
    ...(span.node === NONE ? [] : makeStack(trace, "Its stack, innermost frame first", span.node)),
    ...(span.wakingNode === NONE
      ? []
      : makeStack(trace, "Its stack when it ended the wait", span.wakingNode)),
    ...(span.node === NONE && span.wakingNode === NONE ? [make("p", "muted", why)] : []),
  ];
}

/**
 * A button for the thread's flame graph, if there is a metric for it.
 * @param {Trace} trace
 * @param {string} text
 * @param {Partial<View>} changes
 * @param {Go} go
 */
function makeFlameButton(trace, text, changes, go) {
  const metric = (trace.metricCalled("wall") ?? trace.metricCalled("cpu") ?? trace.metricCalled("blocked"))
    ?.name;
  const shown = { metric, lanes: false, compare: false, process: NONE, zoom: [], leaves: [], ...changes };
  return metric ? [makeButton("", text, () => go(shown))] : [];
}

/**
 * @param {LaneData} data
 * @param {Span[]} chain
 * @param {number} link
 * @param {Go} go
 */
function makeChain({ trace }, chain, link, go) {
  const items = chain.map((span, index) => {
    const who = index === 0 ? `${trace.threadLabel(span.thread)} was ` : "";
    const button = makeButton("", who + describeSpan(trace, span, index), () => go({ link: index }));
    button.ariaCurrent = String(index === link);
    return make("li", "", button);
  });
  const [wait] = chain;
  const { thread, start, end } = chain[link];
  const untold = wait.isUnfinished
    ? "Nothing ended this wait while the trace was recorded."
    : "The trace does not tell which thread ended this wait.";
  return [
    make("ol", "", ...items),
    ...(chain.length === 1 ? [make("p", "muted", untold)] : []),
    make(
      "p",
      "bar",
      makeButton("", "Zoom to it", () => go(trace.stepsAround(wait.start, wait.end, 0.25))),
      ...(thread === NONE
        ? []
        : makeFlameButton(trace, "Flame graph", { thread, ...trace.stepsAround(start, end, 0) }, go)),
    ),
  ];
}

/**
 * @param {LaneData} data
 * @param {number} thread
 * @param {Go} go
 */
function makeThreadSummary({ trace, story }, thread, go) {
  const lane = story.threadLanes.find((known) => known.thread === thread);
  const totals = /** @type {const} */ (["running", "ready", "blocked"]).flatMap((state) =>
    lane?.[state] === undefined ? [] : [`${formatDuration(lane[state])} ${state}`],
  );
  const idle = lane?.idle ? `, of which ${formatDuration(lane.idle)} idle` : "";
  return [
    make("p", "", make("strong", "", trace.threadLabel(thread))),
    make(
      "p",
      "",
      lane
        ? `In all, whatever the range: ${totals.join(", ")}${idle}.`
        : "The trace does not tell its states.",
    ),
    make("p", "bar", ...makeFlameButton(trace, "Flame graph of this thread", { thread }, go)),
  ];
}

/**
 * @param {LaneData} data
 * @param {View} view
 * @param {Go} go
 */
export function showWaitPanel(data, view, go) {
  const chain = data.chainOf(view.wait);
  const link = Math.min(view.link, chain.length - 1);
  const [summary, stacks] = [find("#chain", HTMLElement), find("#wait-stack", HTMLElement)];
  const hadFocus = summary.contains(document.activeElement);
  find("#wait", HTMLElement).hidden = chain.length === 0 && view.lane === NONE;
  stacks.hidden = chain.length === 0;
  summary.replaceChildren(
    ...(chain.length > 0
      ? makeChain(data, chain, link, go)
      : view.lane === NONE
        ? []
        : makeThreadSummary(data, view.lane, go)),
  );
  stacks.replaceChildren(...(chain.length > 0 ? makeStacks(data.trace, chain[link]) : []));
  if (hadFocus) find("#lane-scroller", HTMLElement).focus({ preventScroll: true });
  const mine = stacks.querySelector("ol:first-of-type > .mine");
  const hidden =
    mine instanceof HTMLElement
      ? mine.offsetTop + FRAMES_OF_CONTEXT * mine.offsetHeight - stacks.clientHeight
      : 0;
  stacks.scrollTop = Math.max(hidden, 0);
}
