// What the overview and the lanes share: an axis of time, and dragging along it.
import { hideTooltip, themeColour } from "./dom.js";
import { formatSeconds } from "./text.js";

const TICK_SPACING = 96;
export const AXIS_HEIGHT = 17;
/** Pixels by which the mouse may miss. */
export const SLACK = 3;

/**
 * Round instants between two, each with its place in a width.
 * @param {number} from in seconds
 * @param {number} to
 * @param {number} width
 */
export function ticksBetween(from, to, width) {
  const least = Math.max(((to - from) * TICK_SPACING) / Math.max(width, 1), 1e-4);
  const power = 10 ** Math.floor(Math.log10(least));
  const spacing = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  return Array.from(
    { length: Math.ceil(width / TICK_SPACING) + 1 },
    (_, i) => (Math.ceil(from / spacing) + i) * spacing,
  )
    .filter((seconds) => seconds <= to)
    .map((seconds) => ({ seconds, x: Math.round((width * (seconds - from)) / (to - from)) }));
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {{seconds: number, x: number}[]} ticks
 * @param {number} left where their x is 0
 * @param {number} height of their lines
 */
export function drawAxis(context, ticks, left, height) {
  const [line, ink] = [themeColour("line"), themeColour("muted")];
  for (const { seconds, x } of ticks) {
    const label = formatSeconds(seconds);
    context.fillStyle = line;
    context.fillRect(left + x, 0, 1, height);
    context.fillStyle = ink;
    if (left + x + 4 + context.measureText(label).width < context.canvas.clientWidth)
      context.fillText(label, left + x + 4, AXIS_HEIGHT / 2 + 1);
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {object} handlers
 * @param {(event: PointerEvent) => void} handlers.hover
 * @param {(event: PointerEvent) => void} handlers.click
 * @param {(stretch: [left: number, right: number] | null) => void} handlers.drag null when it ends
 * @param {(left: number, right: number) => void} handlers.drop
 */
export function followPointer(canvas, { hover, click, drag, drop }) {
  /** @type {number | null} */
  let start = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    start = event.offsetX;
    canvas.setPointerCapture(event.pointerId);
    hideTooltip();
  });
  canvas.addEventListener("pointermove", (event) => {
    if (start === null) hover(event);
    else drag([Math.min(start, event.offsetX), Math.max(start, event.offsetX)]);
  });
  canvas.addEventListener("pointerleave", hideTooltip);
  canvas.addEventListener("pointerup", (event) => {
    if (start === null) return;
    const [left, right] = [Math.min(start, event.offsetX), Math.max(start, event.offsetX)];
    start = null;
    drag(null);
    if (right - left < SLACK) click(event);
    else drop(left, right);
  });
  canvas.addEventListener("pointercancel", () => {
    start = null;
    drag(null);
  });
}
