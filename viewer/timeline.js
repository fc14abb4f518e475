// The overview: cost over the whole time, with a strip for each kind of marker. Dragging selects a range.
import { AXIS_HEIGHT, drawAxis, followPointer, SLACK, ticksBetween } from "./axis.js";
import {
  find,
  hideTooltip,
  make,
  makeSwatch,
  oncePerFrame,
  showTooltip,
  startDrawing,
  themeColour,
} from "./dom.js";
import { formatCount, formatCounted, formatDuration, formatSeconds, formatWeight, visible } from "./text.js";
import { NONE } from "./written.js";
/** @import { Metric, Trace } from "./data.js" */
/** @import { Go, View } from "./view.js" */
/** @import { Marker } from "./written.js" */

/** @type {Record<Marker["kind"], string>} */
const STRIP_LABELS = { rundown: "Rundown", loss: "Loss", gc: "GC", jit: "JIT", exception: "Exceptions" };
const GUTTER = 76;
const RIGHT_MARGIN = 8;
const BARS_HEIGHT = 34;
const STRIP_HEIGHT = 12;
const NARROWEST_BAR = 3;
const MOST_MARKERS_LISTED = 6;

/** @param {Marker} marker */
function describeMarker({ kind, start, end, count, text }) {
  const what = text ? `: ${visible(text)}` : "";
  const more = count > 1 ? `, and ${formatCount(count - 1)} more` : "";
  const length = end > start ? `, ${formatDuration((end - start) * 1e6)}` : "";
  const when = make("span", "muted", ` at ${formatSeconds(start / 1000)}${length}`);
  return make("span", "", makeSwatch(themeColour(kind)), STRIP_LABELS[kind] + what + more, when);
}

/**
 * How many processes are alive in each step.
 * @param {Trace} trace
 */
export function processesOverTime(trace) {
  const { steps, story } = trace.written;
  return new Float64Array(steps.count).map((_, step) => {
    const time = trace.secondsAt(step + 0.5) * 1e6;
    return (
      story?.processLanes.filter(({ start = -Infinity, exit = Infinity }) => start <= time && time < exit)
        .length ?? 0
    );
  });
}

export class Timeline {
  /**
   * @param {Trace} trace
   * @param {Go} go
   */
  constructor(trace, go) {
    this.trace = trace;
    this.stepCount = trace.written.steps.count;
    this.range = { from: 0, to: this.stepCount };
    /** @type {{from: number, to: number} | null} */
    this.dragged = null;
    /** @type {Metric | undefined} without one, the weights count processes */
    this.metric = undefined;
    /** @type {Float64Array} */
    this.weights = new Float64Array();
    /** @type {{weights: Float64Array, colour: string}} the part of `weights` that is picked out */
    this.highlight = { weights: new Float64Array(), colour: "accent" };
    /** @type {Marker[]} */
    this.markers = [];
    this.strips = Object.entries(STRIP_LABELS).filter(([kind]) =>
      trace.written.markers.some((marker) => marker.kind === kind),
    );
    this.height = AXIS_HEIGHT + BARS_HEIGHT + this.strips.length * STRIP_HEIGHT + 4;
    this.canvas = find("#timeline", HTMLCanvasElement);
    this.canvas.style.height = `${this.height}px`;
    this.canvas.ariaLabel = ["Cost over time", ...this.strips.map(([, label]) => label)].join(", ");
    this.draw = oncePerFrame(() => this.drawNow());

    new ResizeObserver(this.draw).observe(this.canvas);
    followPointer(this.canvas, {
      hover: (event) => this.onHover(event),
      click: () => go({ from: 0, to: this.stepCount }),
      drag: (stretch) => {
        this.dragged = stretch && this.rangeBetween(...stretch);
        this.draw();
      },
      drop: (left, right) => go(this.rangeBetween(left, right)),
    });
  }

  /**
   * @param {View} view
   * @param {Metric | undefined} metric
   * @param {Float64Array} weights
   */
  show(view, metric, weights) {
    const { threads, markers } = this.trace.written;
    const process = view.thread === NONE ? view.process : threads[view.thread].process;
    this.range = view;
    this.metric = metric;
    this.weights = weights;
    this.markers = markers.filter(
      (marker) => process === NONE || marker.process === NONE || marker.process === process,
    );
    this.draw();
  }

  get stepWidth() {
    return Math.max(this.canvas.clientWidth - GUTTER - RIGHT_MARGIN, 1) / this.stepCount;
  }

  /** Each bar has the same number of steps, or their heights would ripple. */
  get stepsPerBar() {
    return Math.ceil(NARROWEST_BAR / this.stepWidth);
  }

  /** @param {number} step */
  xOfStep(step) {
    return GUTTER + step * this.stepWidth;
  }

  /** @param {number} milliseconds */
  xOfTime(milliseconds) {
    return this.xOfStep(this.trace.stepAt(milliseconds / 1000));
  }

  /** @param {number} x */
  stepUnder(x) {
    return Math.min(Math.max(Math.floor((x - GUTTER) / this.stepWidth), 0), this.stepCount - 1);
  }

  /**
   * @param {number} left
   * @param {number} right
   */
  rangeBetween(left, right) {
    return { from: this.stepUnder(left), to: this.stepUnder(right) + 1 };
  }

  /** @param {Float64Array} weights */
  barsOf(weights) {
    const { stepsPerBar } = this;
    const bars = new Float64Array(Math.ceil(weights.length / stepsPerBar));
    weights.forEach((weight, step) => {
      const bar = Math.floor(step / stepsPerBar);
      if (!this.metric) bars[bar] = weight;
      else if (step > 0 || !this.trace.written.steps.skipsQuietStart) bars[bar] += weight;
    });
    return bars;
  }

  drawNow() {
    const { trace, height, stepCount } = this;
    const context = startDrawing(this.canvas, height);
    context.font = context.font.replace("12px", "11px");
    const ticks = ticksBetween(trace.secondsAt(0), trace.secondsAt(stepCount), this.stepWidth * stepCount);
    drawAxis(context, ticks, GUTTER, height);
    context.fillStyle = themeColour("muted");
    context.fillText(this.metric?.label ?? "Processes", 8, AXIS_HEIGHT + BARS_HEIGHT / 2, GUTTER - 12);
    const tallest = Math.max(...this.barsOf(this.weights));
    this.drawBars(context, this.weights, tallest, "bars");
    this.drawBars(context, this.highlight.weights, tallest, this.highlight.colour);
    this.drawMarkers(context);
    const { from, to } = this.dragged ?? this.range;
    if (from === 0 && to === stepCount) return;

    const [left, right] = [this.xOfStep(from), this.xOfStep(to)];
    context.fillStyle = themeColour("accent");
    context.fillRect(left - 1, 0, 2, height);
    context.fillRect(right - 1, 0, 2, height);
    context.globalAlpha = 0.65;
    context.fillStyle = themeColour("panel");
    context.fillRect(GUTTER - 1, AXIS_HEIGHT, left - GUTTER, height);
    context.fillRect(right + 1, AXIS_HEIGHT, this.canvas.clientWidth, height);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Float64Array} weights
   * @param {number} tallest
   * @param {string} colour
   */
  drawBars(context, weights, tallest, colour) {
    const { stepsPerBar, stepWidth } = this;
    context.fillStyle = themeColour(colour);
    this.barsOf(weights).forEach((weight, bar) => {
      const left = Math.round(GUTTER + bar * stepsPerBar * stepWidth);
      const right = Math.round(GUTTER + Math.min((bar + 1) * stepsPerBar, this.stepCount) * stepWidth);
      const height = Math.max((BARS_HEIGHT * weight) / tallest, 1);
      if (weight > 0) context.fillRect(left, AXIS_HEIGHT + BARS_HEIGHT - height, right - left, height);
    });
  }

  /** @param {CanvasRenderingContext2D} context */
  drawMarkers(context) {
    this.strips.forEach(([kind, label], strip) => {
      const top = AXIS_HEIGHT + BARS_HEIGHT + strip * STRIP_HEIGHT + 3;
      const spans = new Path2D();
      const bands = new Path2D();
      for (const marker of this.markers) {
        if (marker.kind !== kind) continue;
        const left = this.xOfTime(marker.start);
        const width = Math.max(this.xOfTime(marker.end) - left, 2);
        spans.rect(left, top, width, STRIP_HEIGHT - 4);
        bands.rect(left, AXIS_HEIGHT, width, top - AXIS_HEIGHT);
      }
      context.fillStyle = themeColour(kind);
      context.fillText(label, 8, top + STRIP_HEIGHT / 2 - 1);
      context.fill(spans);
      // These two bear on whether the samples above them can be trusted.
      context.globalAlpha = 0.22;
      if (kind === "rundown" || kind === "loss") context.fill(bands);
      context.globalAlpha = 1;
    });
  }

  /** @param {PointerEvent} event */
  onHover(event) {
    const x = event.offsetX;
    if (x < GUTTER - SLACK) {
      hideTooltip();
      return;
    }
    const { stepsPerBar, trace, metric } = this;
    const bar = Math.floor(this.stepUnder(x) / stepsPerBar);
    const [from, to] = [bar * stepsPerBar, Math.min((bar + 1) * stepsPerBar, this.stepCount)];
    const strip = Math.floor((event.offsetY - AXIS_HEIGHT - BARS_HEIGHT - 1) / STRIP_HEIGHT);
    const kinds = strip >= 0 && strip < this.strips.length ? [this.strips[strip][0]] : ["rundown", "loss"];
    const near = this.markers.filter(
      ({ kind, start, end }) =>
        kinds.includes(kind) && x >= this.xOfTime(start) - SLACK && x <= this.xOfTime(end) + SLACK,
    );
    const unlisted = near.slice(MOST_MARKERS_LISTED).reduce((sum, { count }) => sum + count, 0);
    const weight = this.barsOf(this.weights)[bar];
    const about = metric?.written.isExactInRange === false ? "about " : "";
    showTooltip(event, [
      make("strong", "", `${formatSeconds(trace.secondsAt(from))} to ${formatSeconds(trace.secondsAt(to))}`),
      make(
        "span",
        "",
        metric ? about + formatWeight(metric.written, weight) : `${formatCount(weight)} alive`,
      ),
      ...near.slice(0, MOST_MARKERS_LISTED).map(describeMarker),
      make("span", "muted", unlisted > 0 ? `and ${formatCounted(unlisted, "more marker")}` : ""),
    ]);
  }
}
