// The lanes of processes and threads for the selected range, and what the mouse and the keys do in them.
import { AXIS_HEIGHT, drawAxis, followPointer, SLACK, ticksBetween } from "./axis.js";
import {
  actOnKey,
  find,
  hideTooltip,
  make,
  makeButton,
  makeSwatch,
  oncePerFrame,
  showTooltip,
  startDrawing,
  themeColour,
} from "./dom.js";
import { LANE_HEIGHT, LANE_STATES, LanePainter } from "./lane_painter.js";
import { formatCount, formatCounted, formatDuration, formatSeconds, visible } from "./text.js";
import { describeSpan, showWaitPanel } from "./wait_panel.js";
import { NONE } from "./written.js";
/** @import { LaneData, LaneRow, Segment } from "./lane_data.js" */
/** @import { Go, View } from "./view.js" */
/** @import { ProcessLane } from "./written.js" */

/**
 * @param {number[]} ids
 * @param {number} id
 */
function toggledIn(ids, id) {
  return ids.includes(id) ? ids.filter((other) => other !== id) : [...ids, id];
}

/** @param {ProcessLane} process */
function describeLife({ start, exit, ending, sincePreviousExit }) {
  const from = start === undefined ? "There from the start" : `Started at ${formatSeconds(start / 1e6)}`;
  const after =
    sincePreviousExit === undefined ? "" : `, ${formatDuration(sincePreviousExit)} after the previous exit`;
  return `${from}; ${exit === undefined ? "alive at the end" : `${ending} at ${formatSeconds(exit / 1e6)}${after}`}`;
}

export class Lanes {
  /**
   * @param {LaneData} data
   * @param {View} view
   * @param {Go} go
   */
  constructor(data, view, go) {
    this.data = data;
    this.trace = data.trace;
    this.view = view;
    this.go = go;
    /** @type {LaneRow[]} */
    this.rows = [];
    /** @type {[left: number, right: number] | null} */
    this.dragged = null;
    this.scroller = find("#lane-scroller", HTMLElement);
    this.canvas = find("#tracks", HTMLCanvasElement);
    this.draw = oncePerFrame(() => this.drawNow());
    this.showLegend();
    find("#lane-heading span", HTMLElement).textContent =
      data.story.waits.length > 0 ? "Drag to zoom, click a wait" : "Drag to zoom";

    new ResizeObserver(this.draw).observe(this.scroller);
    this.scroller.addEventListener("scroll", this.draw);
    this.scroller.addEventListener("keydown", (event) => this.onKey(event));
    followPointer(this.canvas, {
      hover: (event) => this.onHover(event),
      click: (event) => this.onClick(event),
      drag: (stretch) => {
        this.dragged = stretch;
        this.draw();
      },
      drop: (left, right) => go(this.trace.stepsAround(this.timeAt(left), this.timeAt(right), 0)),
    });
  }

  showLegend() {
    const { threadLanes, processLanes, shutdownFrom, areStatesEstimated } = this.data.story;
    const [lane] = threadLanes;
    const entries = [
      ["running", lane?.running !== undefined && "running"],
      ["ready", lane?.ready !== undefined && "ready: waiting for a processor"],
      ["blocked", lane?.blocked !== undefined && "blocked"],
      ["idle", threadLanes.some(({ idle }) => idle > 0) && "idle"],
      ["pause", processLanes.some(({ pauses }) => pauses.length > 0) && "GC pause"],
      ["held", shutdownFrom !== undefined && "time since the previous exit"],
    ];
    find("#lane-legend", HTMLElement).replaceChildren(
      ...entries.flatMap(([colour, label]) =>
        label ? [make("li", "", makeSwatch(`var(--${colour})`), label)] : [],
      ),
      make(
        "li",
        "muted",
        areStatesEstimated && lane ? "When a thread was in each state is estimated from samples." : "",
      ),
    );
  }

  /** @param {View} view */
  show(view) {
    const isNewChoice =
      this.rows.length === 0 ||
      /** @type {const} */ (["wait", "link", "lane"]).some((key) => view[key] !== this.view[key]);
    this.view = view;
    this.rows = this.data.rowsFor(view);
    const labels = find("#lane-labels", HTMLElement);
    const hadFocus = labels.contains(document.activeElement);
    labels.replaceChildren(...this.rows.map((row) => this.makeLabel(row)));
    if (hadFocus) this.scroller.focus({ preventScroll: true });
    showWaitPanel(this.data, view, this.go);
    const top = this.topOf(this.currentThread);
    const { scrollTop, clientHeight } = this.scroller;
    if (isNewChoice && top !== undefined)
      this.scroller.scrollTop = Math.max(
        Math.min(scrollTop, top - LANE_HEIGHT),
        top + 2 * LANE_HEIGHT - clientHeight,
      );
    this.draw();
  }

  get currentThread() {
    const { wait, link, lane } = this.view;
    return this.data.chainOf(wait).at(link)?.thread ?? lane;
  }

  /** @param {number} thread */
  topOf(thread) {
    const index = this.rows.findIndex((row) => row.kind === "thread" && row.lane.thread === thread);
    return index < 0 ? undefined : index * LANE_HEIGHT;
  }

  /** @param {LaneRow} row */
  textOf(row) {
    if (row.kind === "exits") return formatCounted(row.others.length + 1, "quicker exit");
    if (row.kind === "quiet") return formatCounted(row.family.quiet.size, "quiet thread");
    if (row.kind === "process") return this.trace.processLabel(row.family.process.process);
    return visible(this.trace.written.threads[row.lane.thread].label).replace(/^Thread \((.*?)\)/, "$1");
  }

  /** @param {LaneRow} row */
  makeLabel(row) {
    const label = makeButton(row.kind, this.textOf(row), () => this.activate(row));
    label.title = this.textOf(row);
    if (row.kind === "thread") {
      label.tabIndex = -1;
      label.ariaCurrent = String(row.lane.thread === this.currentThread);
    } else if (row.kind === "exits") {
      label.ariaExpanded = "false";
    } else if (row.family.threads.length > 0) {
      label.ariaExpanded = String(row.isExpanded);
    } else {
      label.tabIndex = -1;
    }
    return label;
  }

  /** @param {LaneRow} row */
  activate(row) {
    const { process } = row.family.process;
    if (row.kind === "thread") this.go({ lane: row.lane.thread, wait: NONE, link: 0 });
    else if (row.kind === "exits") this.go({ exits: true });
    else if (row.kind === "quiet") this.go({ quiet: toggledIn(this.view.quiet, process) }, "replace");
    else if (row.family.threads.length > 0)
      this.go({ toggled: toggledIn(this.view.toggled, process) }, "replace");
  }

  /** In microseconds. */
  get time() {
    return {
      start: this.trace.secondsAt(this.view.from) * 1e6,
      end: this.trace.secondsAt(this.view.to) * 1e6,
    };
  }

  /** @param {number} x */
  timeAt(x) {
    const { start, end } = this.time;
    return start + ((end - start) * x) / this.canvas.clientWidth;
  }

  drawNow() {
    const { scrollTop, clientHeight } = this.scroller;
    const { time, view } = this;
    const context = startDrawing(this.canvas, clientHeight);
    const axis = startDrawing(find("#lane-axis", HTMLCanvasElement), AXIS_HEIGHT);
    context.font = axis.font = context.font.replace("12px", "11px");
    const ticks = ticksBetween(time.start / 1e6, time.end / 1e6, this.canvas.clientWidth);
    drawAxis(axis, ticks, 0, AXIS_HEIGHT);
    context.fillStyle = themeColour("line");
    for (const { x } of ticks) context.fillRect(x, 0, 1, clientHeight);

    const painter = new LanePainter(context, this.data, time);
    const first = Math.floor(scrollTop / LANE_HEIGHT);
    context.translate(0, -Math.round(scrollTop));
    this.rows.slice(first, Math.ceil((scrollTop + clientHeight) / LANE_HEIGHT)).forEach((row, index) => {
      const top = (first + index) * LANE_HEIGHT;
      if (row.kind === "process") painter.paintProcess(row.family, top);
      if (row.kind === "thread") painter.paintThread(row.lane, top);
      if (row.kind === "exits") painter.paintExits([row.family, ...row.others], top);
      else painter.paintPauses(row.family, top, row.kind === "process");
    });
    painter.paintChain(this.data.chainOf(view.wait), view.link, (thread) => this.topOf(thread));
    if (!this.dragged) return;
    context.fillStyle = themeColour("wash");
    context.fillRect(this.dragged[0], scrollTop, this.dragged[1] - this.dragged[0], clientHeight);
  }

  /** @param {MouseEvent} event */
  targetOf({ offsetX, offsetY }) {
    const row = this.rows.at(Math.floor((Math.max(offsetY, 0) + this.scroller.scrollTop) / LANE_HEIGHT));
    const time = this.timeAt(offsetX);
    const segments = row?.kind === "thread" ? this.data.segmentsOf(row.lane) : [];
    return { row, segment: segments.findLast(({ start, end }) => start <= time && time < end) };
  }

  /** @param {PointerEvent} event */
  onClick(event) {
    const { row, segment } = this.targetOf(event);
    if (segment && segment.wait !== NONE) this.go({ wait: segment.wait, link: 0, lane: NONE });
    else if (row) this.activate(row);
  }

  /** @param {Segment} segment */
  describeSegment({ start, end, percentages, isSum, wait }) {
    const length = formatDuration((end - start) * 1000);
    const chain = this.data.chainOf(wait);
    const waited = chain.slice(0, 2).map((span, index) => describeSpan(this.trace, span, index));
    if (!isSum) return wait === NONE ? [`${LANE_STATES[percentages.indexOf(100)]} for ${length}`] : waited;
    const shares = percentages.flatMap((percent, state) =>
      percent ? [`${percent}% ${LANE_STATES[state]}`] : [],
    );
    const longest = waited.map((text, index) => (index === 0 ? `Its longest wait: ${text}` : text));
    return [`${length} of short spans, summed up: about ${shares.join(", ")}`, ...longest];
  }

  /** @param {PointerEvent} event */
  onHover(event) {
    const { row, segment } = this.targetOf(event);
    this.canvas.style.cursor = segment && segment.wait !== NONE ? "pointer" : "";
    if (!row || row.kind === "quiet" || row.kind === "exits") {
      hideTooltip();
      return;
    }
    const { process } = row.family;
    const [from, to] = [this.timeAt(event.offsetX - SLACK), this.timeAt(event.offsetX + SLACK)];
    const pauses = process.pauses.filter(([start, end]) => start <= to && end >= from);
    const [ns, count] = [2, 3].map((field) => pauses.reduce((sum, pause) => sum + pause[field], 0));
    const lines = [
      ...(row.kind === "process" ? [describeLife(process)] : segment ? this.describeSegment(segment) : []),
      ...(count > 0
        ? [`${count > 1 ? `${formatCount(count)} GC pauses` : "A GC pause"} of ${formatDuration(ns)}`]
        : []),
    ];
    showTooltip(event, [
      make("strong", "", row.kind === "thread" ? this.trace.threadLabel(row.lane.thread) : this.textOf(row)),
      ...lines.map((line) => make("span", "", line)),
    ]);
  }

  /** @param {-1 | 1} direction */
  moveToThread(direction) {
    const threads = this.rows.flatMap((row) => (row.kind === "thread" ? [row.lane.thread] : []));
    const lane = threads[threads.indexOf(this.currentThread) + direction];
    if (lane !== undefined) this.go({ lane, wait: NONE, link: 0 }, "replace");
  }

  /** @param {-1 | 1} direction */
  moveToWait(direction) {
    const { data, view, time } = this;
    const lane = data.story.threadLanes.find(({ thread }) => thread === this.currentThread);
    const waits = (lane ? data.segmentsOf(lane) : []).filter(
      ({ start, end, wait }) => wait !== NONE && !data.isIdle(wait) && end > time.start && start < time.end,
    );
    const current = data.chainOf(view.wait).at(view.link);
    const next =
      direction > 0
        ? waits.find(({ start }) => start > (current?.start ?? -Infinity))
        : waits.findLast(({ end }) => end <= (current?.start ?? Infinity));
    if (next) this.go({ wait: next.wait, link: 0, lane: NONE }, "replace");
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.target !== this.scroller) return;
    const { wait, link } = this.view;
    actOnKey(event, {
      ArrowUp: () => this.moveToThread(-1),
      ArrowDown: () => this.moveToThread(1),
      ArrowLeft: () => this.moveToWait(-1),
      ArrowRight: () => this.moveToWait(1),
      Enter: () => link + 1 < this.data.chainOf(wait).length && this.go({ link: link + 1 }),
      Backspace: () => this.go({ link: Math.max(link - 1, 0) }),
    });
  }
}
