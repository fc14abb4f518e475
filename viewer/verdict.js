// The trace's health, in the words of `report`.
import { SHAPE_CUT } from "./data.js";
import { find, make } from "./dom.js";
import { formatCounted, formatShare, visible } from "./text.js";
/** @import { Path, Selected } from "./selection.js" */

/** From this share of frames on, `report` gives advice unasked. */
const PERCENT_WORTH_ADVICE = 5;

/** @param {Selected} everything */
function notesOn({ profile, paths, weight }) {
  const weightOf = (/** @type {(path: Path) => boolean} */ isCounted) =>
    paths.filter(isCounted).reduce((sum, path) => sum + path.weight, 0);
  const cut = weightOf(({ stack }) => stack.shape === SHAPE_CUT);
  const moved = weightOf(({ stack }) => stack.raw.at(-1) !== stack.folded.at(-1));
  const notes = [];
  if (profile.frames.some(({ grade }) => grade === "inferred"))
    notes.push(
      "~ marks a name that is inferred, at least in part: the trace does not prove the code's size or lifetime.",
    );
  const isUnfinished = profile.written.names.at(-2) === "[unfinished stack]";
  const how = isUnfinished ? "that could not be unwound to their start" : "cut at the runtime's 100 frames";
  if (cut > 0)
    notes.push(`${formatShare(cut, weight)} is in stacks ${how}, so outer callers' totals are too low.`);
  if (moved > 0)
    notes.push(`${formatShare(moved, weight)} was in PollGC helpers and is charged to their callers.`);
  const { markersLeftOut } = profile.written.health;
  if (markersLeftOut > 0)
    notes.push(`The timeline leaves out ${formatCounted(markersLeftOut, "marker")}, spread over the trace.`);
  return notes;
}

/** @param {Selected} everything */
function showAdvice(everything) {
  const { health } = everything.profile.written;
  const causes = health.causes.filter(({ percent }) => percent > 0).sort((a, b) => b.percent - a.percent);
  const notes = notesOn(everything);
  const headline = (/** @type {typeof causes[0]} */ { percent, text }) =>
    `${percent.toFixed(1)}% of frames: ${text}`;
  const list = find("#advice ul", HTMLElement);
  for (const cause of causes)
    list.append(make("li", "", make("strong", "", `${headline(cause)}. `), cause.advice));
  for (const warning of health.warnings)
    list.append(make("li", "", make("strong", "", "Warning: "), visible(warning)));
  for (const note of notes) list.append(make("li", "", note));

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
  details.open = !health.complete && main !== undefined && main.percent >= PERCENT_WORTH_ADVICE;
}

/** @param {Selected} everything */
export function showVerdict(everything) {
  const { title, health } = everything.profile.written;
  document.title = `${visible(title)} – jitstack`;
  find("#title", HTMLElement).textContent = visible(title);
  const badge = find("#badge", HTMLElement);
  for (const [, heading, text] of health.verdict.matchAll(/^(\w+): +(.*)$/gm)) {
    if (heading === "Health") badge.textContent = text;
    else
      find("#verdict", HTMLElement).append(
        make("div", "", make("dt", "", heading), make("dd", "", visible(text))),
      );
  }
  badge.className = !health.complete ? "bad" : badge.textContent === "complete" ? "good" : "fair";
  showAdvice(everything);
}
