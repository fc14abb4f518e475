// The trace's health and what a metric measures, in the words of `report`.
import { find, make, withCode } from "./dom.js";
import { formatCounted, formatSeconds, formatShare, visible } from "./text.js";
/** @import { Trace } from "./data.js" */
/** @import { Findings } from "./findings.js" */
/** @import { WrittenMetric } from "./written.js" */

/** From this share of frames on, `report` gives advice unasked. */
const PERCENT_WORTH_ADVICE = 5;
/** Every report has these lines. The others, such as the cause of a crash, are news. */
const ROUTINE_HEADINGS = ["Trace", "Shows", "Async", "Frames", "Base"];

/**
 * A line that starts with spaces goes on from the one before.
 * @param {string} verdict
 */
function linesOf(verdict) {
  const lines = verdict.matchAll(/^(\w+): +(.*(?:\n .*)*)/gm);
  return Array.from(lines, ([, heading, text]) => ({
    heading,
    text: text.split(/\n +/).map(visible).join("\n"),
  }));
}

/**
 * @param {{heading: string, text: string}} line
 * @param {Findings} findings
 */
function makeVerdictLine({ heading, text }, findings) {
  const className = ROUTINE_HEADINGS.includes(heading) ? "finding muted" : "finding";
  return make(
    "p",
    className,
    make("b", "", findings.linkFromVerdict(heading)),
    make("span", "", ...withCode(text)),
  );
}

/**
 * First the one that `report` gives, then the commonest.
 * @param {WrittenMetric | undefined} metric
 */
function causesOf(metric) {
  return [...(metric?.causes ?? [])]
    .sort((a, b) => Number(b.isMain) - Number(a.isMain) || b.percent - a.percent)
    .map((cause) => ({ ...cause, headline: `${cause.percent.toFixed(1)}% of frames: ${cause.text}` }));
}

/** @param {{headline: string, advice: string}} cause */
function makeAdvice({ headline, advice }) {
  return make("li", "", make("strong", "", `${headline}. `), ...withCode(advice));
}

/** @param {Trace} trace */
function notesOnTrace(trace) {
  const { health, steps } = trace.written;
  return [
    trace.frames.some(({ grade }) => grade === "inferred") &&
      "~ marks a name that is inferred, at least in part: the trace does not prove the code's size or lifetime.",
    health.markersLeftOut > 0 &&
      `The timeline leaves out ${formatCounted(health.markersLeftOut, "marker")}, spread over the trace.`,
    steps.skipsQuietStart &&
      `Nothing happens before ${formatSeconds(trace.secondsAt(1))}, so the timeline starts there.`,
  ].filter((note) => note !== false);
}

/** @param {Trace} trace */
function showAdvice(trace) {
  const { health, metrics, firstMetric } = trace.written;
  const causes = causesOf(metrics.at(firstMetric));
  const notes = notesOnTrace(trace);
  const list = find("#advice ul", HTMLElement);
  list.replaceChildren(
    ...causes.map(makeAdvice),
    ...health.warnings.map((warning) =>
      make("li", "", make("strong", "", "Warning: "), ...withCode(visible(warning))),
    ),
    ...notes.map((note) => make("li", "", note)),
  );
  const main = causes.find(({ key }) => key !== "native_without_symbols");
  find("#advice summary", HTMLElement).textContent = [
    causes.length > 0 && `Unnamed: ${causes[0].headline}`,
    causes.length > 1 && formatCounted(causes.length - 1, "other cause"),
    health.warnings.length > 0 && formatCounted(health.warnings.length, "warning"),
    notes.length > 0 && formatCounted(notes.length, "note"),
  ]
    .filter(Boolean)
    .join(" · ");
  const details = find("#advice", HTMLDetailsElement);
  details.hidden = list.childElementCount === 0;
  details.open = !health.isComplete && main !== undefined && main.percent >= PERCENT_WORTH_ADVICE;
}

/**
 * The opening of a report with the page's options.
 * @param {Trace} trace
 * @param {Findings} findings
 */
export function showVerdict(trace, findings) {
  const { title, health, metrics, firstMetric } = trace.written;
  document.title = `${visible(title)} – jitstack`;
  find("#title", HTMLElement).textContent = visible(title);
  const metric = metrics.at(firstMetric);
  const lines = linesOf(metric?.verdict ?? health.verdict);
  const state = lines.find(({ heading }) => heading === "Health")?.text ?? "";
  const badge = find("#badge", HTMLElement);
  badge.textContent = state.split(";")[0];
  badge.title = state;
  badge.className = !health.isComplete ? "bad" : state === "complete" ? "good" : "fair";
  const ofBase = linesOf(metric?.base?.verdict ?? "").filter(({ heading }) =>
    ["Trace", "Health"].includes(heading),
  );
  if (ofBase.length > 0) lines.push({ heading: "Base", text: ofBase.map(({ text }) => text).join("; ") });
  find("#verdict", HTMLElement).replaceChildren(
    ...lines
      .filter(({ heading, text }) => heading !== "Health" || text !== "complete")
      .map((line) => makeVerdictLine(line, findings)),
  );
  showAdvice(trace);
}

/**
 * What the metric in view measures, and what bears on its figures.
 * @param {WrittenMetric} metric
 */
export function showAboutMetric(metric) {
  const { total, inCutStacks, howCut, inHelpers, helperKind, base } = metric;
  const lines = linesOf(metric.verdict);
  const [shows, ...others] = lines.slice(lines.findIndex(({ heading }) => heading === "Shows"));
  const notes = [
    inCutStacks > 0 &&
      `${formatShare(inCutStacks, total)} is in stacks ${howCut}, so outer callers' totals are too low.`,
    inHelpers > 0 &&
      `${formatShare(inHelpers, total)} was in the runtime's ${helperKind} helpers and is charged to their callers.`,
  ].filter((note) => note !== false);
  const count = notes.length > 0 ? ` · ${formatCounted(notes.length, "note")}` : "";
  find("#about summary", HTMLElement).textContent = `Shows ${shows.text}${count}`;
  find("#about ul", HTMLElement).replaceChildren(
    ...notes.map((note) => make("li", "", note)),
    ...[...others, ...linesOf(base?.comparison ?? "")].map(({ heading, text }) =>
      make("li", "", `${heading}: `, ...withCode(text)),
    ),
    ...causesOf(metric).map(makeAdvice),
  );
}
