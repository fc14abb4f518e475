// The trace's health and what a metric measures, in the words of `report`.
import { find, make, withCode } from "./dom.js";
import { formatCounted, formatSeconds, formatShare, visible } from "./text.js";
/** @import { Metric, Trace } from "./data.js" */

/** From this share of frames on, `report` gives advice unasked. */
const PERCENT_WORTH_ADVICE = 5;

/**
 * A line that starts with spaces goes on from the one before.
 * @param {string} verdict
 */
function linesOf(verdict) {
  const lines = verdict.replace(/\n +/g, " ").matchAll(/^(\w+): +(.*)$/gm);
  return Array.from(lines, ([, heading, text]) => ({ heading, text: visible(text) }));
}

/**
 * @param {Trace} trace
 * @param {Metric | undefined} metric
 */
function notesOn(trace, metric) {
  const { health, steps } = trace.written;
  const notes = [];
  if (trace.frames.some(({ grade }) => grade === "inferred"))
    notes.push(
      "~ marks a name that is inferred, at least in part: the trace does not prove the code's size or lifetime.",
    );
  const { total = 0, inCutStacks, howCut, inHelpers, helperKind } = metric?.written ?? {};
  if (inCutStacks)
    notes.push(
      `${formatShare(inCutStacks, total)} is in stacks ${howCut}, so outer callers' totals are too low.`,
    );
  if (inHelpers)
    notes.push(
      `${formatShare(inHelpers, total)} was in the runtime's ${helperKind} helpers and is charged to their callers.`,
    );
  if (health.markersLeftOut > 0)
    notes.push(
      `The timeline leaves out ${formatCounted(health.markersLeftOut, "marker")}, spread over the trace.`,
    );
  if (steps.skipsQuietStart)
    notes.push(`Nothing happens before ${formatSeconds(trace.secondsAt(1))}, so the timeline starts there.`);
  return notes;
}

/**
 * @param {Trace} trace
 * @param {Metric | undefined} metric
 */
function showAdvice(trace, metric) {
  const { health } = trace.written;
  const causes = [...(metric?.written.causes ?? [])].sort((a, b) => b.percent - a.percent);
  const notes = notesOn(trace, metric);
  const headline = (/** @type {typeof causes[0]} */ { percent, text }) =>
    `${percent.toFixed(1)}% of frames: ${text}`;
  const list = find("#advice ul", HTMLElement);
  list.replaceChildren(
    ...causes.map((cause) =>
      make("li", "", make("strong", "", `${headline(cause)}. `), ...withCode(cause.advice)),
    ),
    ...health.warnings.map((warning) =>
      make("li", "", make("strong", "", "Warning: "), ...withCode(visible(warning))),
    ),
    ...notes.map((note) => make("li", "", note)),
  );
  const main = causes.find(({ key }) => key !== "native_without_symbols");
  find("#advice summary", HTMLElement).textContent = [
    causes.length > 0 && `Unnamed: ${headline(causes[0])}`,
    causes.length > 1 && formatCounted(causes.length - 1, "other cause"),
    health.warnings.length > 0 && formatCounted(health.warnings.length, "warning"),
    notes.length > 0 && formatCounted(notes.length, "note"),
  ]
    .filter(Boolean)
    .join(" · ");
  const details = find("#advice", HTMLDetailsElement);
  details.hidden = list.childElementCount === 0;
  details.open ||= !health.isComplete && main !== undefined && main.percent >= PERCENT_WORTH_ADVICE;
}

/**
 * @param {Trace} trace
 * @param {Metric | undefined} metric
 */
export function showVerdict(trace, metric) {
  const { title, health } = trace.written;
  document.title = `${visible(title)} – jitstack`;
  find("#title", HTMLElement).textContent = visible(title);
  const lines = linesOf(metric?.written.verdict ?? health.verdict);
  const state = lines.find(({ heading }) => heading === "Health")?.text ?? "";
  const badge = find("#badge", HTMLElement);
  badge.textContent = badge.title = state;
  badge.className = !health.isComplete ? "bad" : state === "complete" ? "good" : "fair";
  const ofBase = linesOf(metric?.written.base?.verdict ?? "").filter(({ heading }) =>
    ["Trace", "Health"].includes(heading),
  );
  if (ofBase.length > 0) lines.push({ heading: "Base", text: ofBase.map(({ text }) => text).join("; ") });
  find("#verdict", HTMLElement).replaceChildren(
    ...lines
      .filter(({ heading, text }) => heading !== "Health" || text !== "complete")
      .map(({ heading, text }) =>
        make("p", "finding", make("b", "", heading), make("span", "", ...withCode(text))),
      ),
  );
  showAdvice(trace, metric);
}
