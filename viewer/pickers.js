// The controls that select a process, a thread and a range of time.
import { find } from "./dom.js";
import { addTo } from "./selection.js";
import { formatDuration, formatShare, formatWeight, visible } from "./text.js";
import { NONE } from "./written.js";
/** @import { Trace } from "./data.js" */
/** @import { Selected } from "./selection.js" */
/** @import { Go, View } from "./view.js" */

/**
 * Lists the heaviest first. A single choice is simply shown.
 * @param {HTMLSelectElement} select
 * @param {string} all
 * @param {[id: number, weight: number][]} choices
 * @param {(id: number) => string} labelOf
 * @param {number} chosen
 */
function offer(select, all, choices, labelOf, chosen) {
  const whole = choices.reduce((sum, [, weight]) => sum + weight, 0);
  const options = choices
    .sort((a, b) => b[1] - a[1] || a[0] - b[0])
    .map(([id, weight]) => {
      const share = choices.length > 1 && whole > 0 ? ` – ${formatShare(weight, whole)}` : "";
      return new Option(labelOf(id) + share, String(id));
    });
  if (choices.length !== 1) options.unshift(new Option(`${all} (${choices.length})`, String(NONE)));
  select.replaceChildren(...options);
  select.selectedIndex = Math.max(
    options.findIndex(({ value }) => value === String(chosen)),
    0,
  );
}

export class Pickers {
  /**
   * @param {Trace} trace
   * @param {() => View} currentView
   * @param {Go} go
   */
  constructor(trace, currentView, go) {
    const { steps } = trace.written;
    this.trace = trace;
    this.process = find("#process", HTMLSelectElement);
    this.thread = find("#thread", HTMLSelectElement);
    this.from = find("#from", HTMLInputElement);
    this.to = find("#to", HTMLInputElement);
    this.whole = find("#whole", HTMLButtonElement);
    for (const input of [this.from, this.to]) {
      input.step = String(steps.milliseconds / 1000);
      input.style.setProperty("--digits", String(Math.trunc(trace.secondsAt(steps.count)).toFixed(3).length));
      input.title = `In steps of ${formatDuration(steps.milliseconds * 1e6)}`;
    }
    this.process.addEventListener("change", () => go({ process: Number(this.process.value), thread: NONE }));
    this.thread.addEventListener("change", () => go({ thread: Number(this.thread.value) }));
    this.whole.addEventListener("click", () => go({ from: 0, to: steps.count }));
    this.from.addEventListener("change", () => {
      const from = Math.min(this.stepIn(this.from, 0), steps.count - 1);
      go({ from, to: from < currentView().to ? currentView().to : steps.count });
    });
    this.to.addEventListener("change", () => {
      const to = Math.max(this.stepIn(this.to, steps.count), 1);
      go({ from: currentView().from < to ? currentView().from : 0, to });
    });
  }

  /**
   * @param {HTMLInputElement} input
   * @param {number} ifEmpty
   */
  stepIn(input, ifEmpty) {
    const step = Math.round(this.trace.stepAt(input.valueAsNumber));
    return Number.isNaN(step) ? ifEmpty : Math.min(Math.max(step, 0), this.trace.written.steps.count);
  }

  /** @param {View} view */
  showRange({ from, to }) {
    const { steps } = this.trace.written;
    this.from.value = from === 0 && steps.skipsQuietStart ? "" : String(this.trace.secondsAt(from));
    this.to.value = String(this.trace.secondsAt(to));
    this.whole.disabled = to - from === steps.count;
  }

  /**
   * The shares are those of the metric, within the range.
   * @param {View} view
   * @param {Selected | undefined} selected
   */
  showChoices({ process, thread }, selected) {
    const { trace } = this;
    const { threads, processes } = trace.written;
    const weightOf = (/** @type {number} */ id) => selected?.threadWeights.get(id) ?? 0;
    const byProcess = new Map(processes.map((_, id) => [id, 0]));
    threads.forEach((known, id) => addTo(byProcess, known.process, weightOf(id)));
    offer(this.process, "All processes", [...byProcess], (id) => trace.processLabel(id), process);
    const ids = [...threads.keys()].filter((id) => process === NONE || threads[id].process === process);
    const labelOf = (/** @type {number} */ id) =>
      process === NONE ? trace.threadLabel(id) : visible(threads[id].label);
    offer(
      this.thread,
      "All threads",
      ids.map((id) => [id, weightOf(id)]),
      labelOf,
      thread,
    );
    this.thread.hidden = threads.length === 0;

    const total = find("#selected", HTMLElement);
    total.textContent = total.title = "";
    if (!selected) return;
    const { written } = selected.metric;
    const share =
      selected.weight < written.total ? `, ${formatShare(selected.weight, written.total)} of all` : "";
    total.textContent = `${selected.isApproximate ? "about " : ""}${formatWeight(written, selected.weight)}${share}`;
    total.dataset.metric = selected.metric.label;
    total.dataset.weight = String(selected.weight);
    if (selected.isApproximate)
      total.title = "The trace does not tell exactly when within a thread this time was spent.";
  }
}
