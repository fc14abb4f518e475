// Paints the lanes for one stretch of time.
import { fitText, themeColour } from "./dom.js";
import { formatDuration, visible } from "./text.js";
import { NONE } from "./written.js";
/** @import { Family, LaneData, Span } from "./lane_data.js" */
/** @import { ThreadLane } from "./written.js" */

export const LANE_HEIGHT = 20;
export const LANE_STATES = ["running", "ready", "blocked", "idle"];
const LANE_MARGIN = 2;
const BAR_HEIGHT = LANE_HEIGHT - 2 * LANE_MARGIN;
const NARROWEST_CAPTION = 50;
const NARROWEST_PARTED = 6;

export class LanePainter {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {LaneData} data
   * @param {{start: number, end: number}} time in microseconds
   */
  constructor(context, data, time) {
    this.context = context;
    this.data = data;
    this.time = time;
    this.width = context.canvas.clientWidth;
    const names = [...LANE_STATES, "text", "muted", "panel", "life", "pause", "accent", "held"];
    this.ink = Object.fromEntries(names.map((name) => [name, themeColour(name)]));
  }

  /**
   * Within the width.
   * @param {number} microseconds
   */
  xOf(microseconds) {
    const { start, end } = this.time;
    return Math.min(Math.max((microseconds - start) / (end - start), 0), 1) * this.width;
  }

  /**
   * For each state, how much of each column of pixels the threads spend in it.
   * @param {ThreadLane[]} lanes
   */
  columnsOf(lanes) {
    const columns = LANE_STATES.map(() => new Float32Array(this.width));
    for (const lane of lanes)
      for (const { start, end, percentages, wait } of this.data.segmentsOf(lane)) {
        const [left, right] = [this.xOf(start), this.xOf(end)];
        const blocked = columns[this.data.isIdle(wait) ? 3 : 2];
        for (let x = Math.floor(left); x < right; x++) {
          const part = (Math.min(x + 1, right) - Math.max(x, left)) / 100;
          columns[0][x] += part * percentages[0];
          columns[1][x] += part * percentages[1];
          blocked[x] += part * percentages[2];
        }
      }
    return columns;
  }

  /**
   * Stacks the states from the bottom up. However brief, running shows.
   * @param {Float32Array[]} columns
   * @param {number} top
   */
  paintColumns(columns, top) {
    const used = new Uint8Array(this.width);
    columns.forEach((shares, state) => {
      this.context.fillStyle = this.ink[LANE_STATES[state]];
      const heightAt = (/** @type {number} */ x) =>
        Math.min(
          state === 0 && shares[x] > 0
            ? Math.max(Math.round(shares[x] * BAR_HEIGHT), 1)
            : Math.round(shares[x] * BAR_HEIGHT),
          BAR_HEIGHT - used[x],
        );
      for (let left = 0, right = 0; left < this.width; left = right) {
        const [below, height] = [used[left], heightAt(left)];
        while (right < this.width && used[right] === below && heightAt(right) === height)
          used[right++] += height;
        if (height > 0)
          this.context.fillRect(left, top + LANE_MARGIN + BAR_HEIGHT - below - height, right - left, height);
      }
    });
  }

  /**
   * @param {ThreadLane} lane
   * @param {number} top
   */
  paintThread(lane, top) {
    const { context, data } = this;
    this.paintColumns(this.columnsOf([lane]), top);
    for (const { start, end, wait, isSum } of data.segmentsOf(lane)) {
      const [left, right] = [this.xOf(start), this.xOf(end)];
      if (wait === NONE || isSum || right - left < NARROWEST_PARTED) continue;
      context.fillStyle = this.ink.panel;
      if (right < this.width) context.fillRect(Math.round(right) - 1, top + LANE_MARGIN, 1, BAR_HEIGHT - 2);
      if (right - left < NARROWEST_CAPTION || data.isIdle(wait)) continue;
      const activity = visible(data.chainOf(wait)[0].activity);
      const place = activity.replace(/.* in /, "");
      context.fillStyle = this.ink.text;
      context.fillText(
        fitText(context, [activity, place, place.replace(/\(.*/, "").replace(/.*\./, "")], right - left - 8),
        left + 4,
        top + LANE_HEIGHT / 2 + 1,
      );
    }
  }

  /**
   * Its life, in which the time since the previous exit stands out, and how much its threads ran.
   * @param {Family} family
   * @param {number} top
   */
  paintProcess({ process, threads }, top) {
    const { context, ink } = this;
    const { start = -Infinity, exit = Infinity, sincePreviousExit, rank, ending } = process;
    const [left, right] = [this.xOf(start), this.xOf(exit)];
    context.fillStyle = ink.life;
    context.fillRect(left, top + LANE_MARGIN, right - left, BAR_HEIGHT);
    const held = this.xOf(exit - (sincePreviousExit ?? 0) / 1000);
    context.fillStyle = ink.held;
    context.fillRect(held, top + LANE_MARGIN, right - held, BAR_HEIGHT);
    const [running] = this.columnsOf(threads);
    this.paintColumns([running.map((share) => Math.min(share, 1) / 2)], top);
    if (exit < this.time.start || exit > this.time.end) return;
    context.fillStyle = ink.text;
    context.fillRect(Math.min(right, this.width - 2), top + 1, 2, LANE_HEIGHT - 2);
    const text =
      sincePreviousExit === undefined
        ? (ending ?? "")
        : `+${formatDuration(sincePreviousExit)}${rank ? `, ${rank}` : ""}`;
    const { width } = context.measureText(text);
    context.fillStyle = rank ? ink.text : ink.muted;
    const before = held - width - 6 >= 0 ? held : right;
    context.fillText(
      text,
      right + width + 8 < this.width ? right + 6 : before - width - 6,
      top + LANE_HEIGHT / 2 + 1,
    );
  }

  /**
   * Several processes in one lane, with a mark for each exit.
   * @param {Family[]} families the last to exit first
   * @param {number} top
   */
  paintExits(families, top) {
    const { context, ink } = this;
    const exits = families.map(({ process }) => process.exit ?? Infinity);
    const left = this.xOf(Math.min(...families.map(({ process }) => process.start ?? -Infinity)));
    context.fillStyle = ink.life;
    context.fillRect(left, top + LANE_HEIGHT / 2 - 2, this.xOf(exits[0]) - left, 4);
    context.fillStyle = ink.muted;
    for (const exit of exits)
      if (exit >= this.time.start && exit <= this.time.end)
        context.fillRect(this.xOf(exit), top + 2 * LANE_MARGIN, 1, BAR_HEIGHT - 2 * LANE_MARGIN);
  }

  /**
   * @param {Family} family
   * @param {number} top
   * @param {boolean} isStrong
   */
  paintPauses({ process }, top, isStrong) {
    const { context } = this;
    context.fillStyle = this.ink.pause;
    for (const [start, end, ns] of process.pauses) {
      if (end < this.time.start || start > this.time.end) continue;
      const [left, right] = [this.xOf(start), this.xOf(end)];
      const density = Math.min(ns / 1000 / Math.max(end - start, 1e-3), 1);
      context.globalAlpha = isStrong ? Math.max(density, 0.3) : 0.22 * density;
      context.fillRect(left, top, Math.max(right - left, Number(isStrong)), LANE_HEIGHT);
    }
    context.globalAlpha = 1;
  }

  /**
   * Outlines each part of a chain, and points from each thread to the one that waited for it.
   * @param {Span[]} chain
   * @param {number} current
   * @param {(thread: number) => number | undefined} topOf
   */
  paintChain(chain, current, topOf) {
    const { context } = this;
    context.strokeStyle = context.fillStyle = this.ink.text;
    chain.forEach((span, index) => {
      const top = topOf(span.thread);
      if (top === undefined) return;
      const [left, right] = [this.xOf(span.start), this.xOf(span.end)];
      context.lineWidth = index === current ? 2.5 : 1;
      if (span.ns > 0 && span.end >= this.time.start && span.start <= this.time.end)
        context.strokeRect(left + 1, top + 1.5, Math.max(right - left - 2, 1), LANE_HEIGHT - 3);
      const waiting = index > 0 ? chain[index - 1] : undefined;
      const target = waiting && topOf(waiting.thread);
      if (!waiting || target === undefined || waiting.end < this.time.start || waiting.start > this.time.end)
        return;
      const x = Math.round(Math.min(this.xOf(waiting.end), this.width - 14 * index));
      const way = Math.sign(top - target);
      const tip = target + LANE_HEIGHT / 2;
      context.fillRect(x - 1, tip, 2, top - target);
      context.beginPath();
      context.arc(x, top + LANE_HEIGHT / 2, 3.5, 0, 2 * Math.PI);
      context.moveTo(x, tip - 3 * way);
      context.lineTo(x - 5, tip + 6 * way);
      context.lineTo(x + 5, tip + 6 * way);
      context.fill();
    });
  }
}
