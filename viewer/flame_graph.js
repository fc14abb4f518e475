// Draws a call tree with its root on top, and lets the mouse and the keys move in it.
import { describeCost, describeFrames, describeName } from "./describe.js";
import {
  actOnKey,
  find,
  fitText,
  hideTooltip,
  make,
  oncePerFrame,
  showTooltip,
  startDrawing,
  themeColour,
} from "./dom.js";
import { formatShare, formatWeight } from "./text.js";
import { NONE } from "./written.js";
/** @import { CallNode } from "./call_tree.js" */
/** @import { Colouring } from "./colours.js" */
/** @import { Go } from "./view.js" */

/**
 * @typedef {{node: CallNode, left: number, width: number}} Box
 *
 * @typedef {object} Scene
 * @property {CallNode} root
 * @property {CallNode} zoomed
 * @property {number} within the name that all its stacks are zoomed to in the other direction, or NONE
 * @property {boolean} isInverted
 * @property {Colouring} colouring
 * @property {Set<number> | null} matches the names that the search finds
 * @property {number} chosen
 */

const ROW_HEIGHT = 19;
const NARROWEST_BOX = 0.75;
const NARROWEST_LABEL = 28;
const LABEL_PADDING = 4;
const MOST_MATCHES_VISITED = 100;

export class FlameGraph {
  /**
   * @param {Scene} scene
   * @param {Go} go
   */
  constructor(scene, go) {
    this.scene = scene;
    this.go = go;
    this.cursor = scene.root;
    /** @type {Box[][]} by depth */
    this.boxes = [];
    this.draw = oncePerFrame(() => this.drawNow());
    this.scroller = find("#graph", HTMLElement);
    this.canvas = find("#flames", HTMLCanvasElement);

    new ResizeObserver(() => {
      if (this.canvas.clientWidth !== this.boxes[0][0].width) this.layOut();
      this.draw();
    }).observe(this.scroller);
    this.scroller.addEventListener("scroll", this.draw);
    this.scroller.addEventListener("keydown", (event) => this.onKey(event));
    this.canvas.addEventListener("mousemove", (event) => this.onHover(event));
    this.canvas.addEventListener("mouseleave", hideTooltip);
    this.canvas.addEventListener("click", (event) => {
      const node = this.nodeAt(event);
      if (node) this.zoomTo(node);
    });
  }

  /** @param {Scene} scene */
  show(scene) {
    const isMoved =
      scene.zoomed !== this.scene.zoomed || this.canvas.clientWidth !== this.boxes.at(0)?.[0].width;
    this.scene = scene;
    if (isMoved) {
      this.layOut();
      // What it calls is of interest now, so that gets the room.
      const isFarDown = scene.zoomed.depth * ROW_HEIGHT > this.scroller.clientHeight / 3;
      this.scroller.scrollTop = isFarDown ? (scene.zoomed.depth - 2) * ROW_HEIGHT : 0;
    }
    const isCursorGood = this.cursor.name === scene.chosen && this.isDrawn(this.cursor);
    this.moveTo(isCursorGood ? this.cursor : (this.widestCalled(scene.chosen) ?? scene.zoomed));
  }

  /** @param {CallNode} node */
  isDrawn(node) {
    return this.boxes.at(node.depth)?.some((box) => box.node === node) ?? false;
  }

  /** @param {number} name */
  widestCalled(name) {
    const boxes = this.boxes
      .slice(this.scene.zoomed.depth)
      .flat()
      .filter(({ node }) => node.name === name);
    return boxes.sort((a, b) => b.width - a.width).at(0)?.node;
  }

  layOut() {
    const { zoomed } = this.scene;
    const width = this.canvas.clientWidth;
    const scale = width / zoomed.size;
    this.boxes = zoomed.lineage.map((node) => [{ node, left: 0, width }]);
    for (;;) {
      const row = [];
      for (const parent of this.boxes[this.boxes.length - 1]) {
        let { left } = parent;
        for (const node of parent.node.children) {
          if (node.size * scale < NARROWEST_BOX) break;
          row.push({ node, left, width: node.size * scale });
          left += node.size * scale;
        }
      }
      if (row.length === 0) break;
      this.boxes.push(row);
    }
    find("#graph-extent", HTMLElement).style.height = `${this.boxes.length * ROW_HEIGHT}px`;
  }

  drawNow() {
    const { scrollTop, clientHeight } = this.scroller;
    const context = startDrawing(this.canvas, clientHeight);
    const ink = { text: themeColour("text"), chosen: themeColour("accent"), match: themeColour("match") };
    const rows = this.boxes.slice(
      Math.floor(scrollTop / ROW_HEIGHT),
      Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT),
    );
    context.translate(0, -Math.round(scrollTop));
    for (const box of rows.flat()) this.drawBox(context, box, ink);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Box} box
   * @param {{text: string, chosen: string, match: string}} ink
   */
  drawBox(context, { node, left, width }, ink) {
    const { matches, zoomed, colouring, chosen } = this.scene;
    const top = node.depth * ROW_HEIGHT;
    const height = ROW_HEIGHT - 1;
    const inner = width > 3 ? width - 1 : width;
    const isMatch = matches?.has(node.name);
    const isFaint = matches ? !isMatch : node.depth < zoomed.depth;
    context.globalAlpha = isFaint ? 0.35 : 1;
    let x = left;
    for (const { shade, weight } of colouring.stripes(node)) {
      const stripe = node.size > 0 ? (inner * weight) / node.size : inner;
      context.fillStyle = shade.colours[Math.max(node.name, 0) % shade.colours.length];
      context.fillRect(x, top, stripe, height);
      x += stripe;
    }
    context.globalAlpha = isFaint ? 0.7 : 1;
    context.fillStyle = ink.text;
    if (width >= NARROWEST_LABEL) {
      const label = fitText(context, this.labelsOf(node), width - 2 * LABEL_PADDING);
      context.fillText(label, left + LABEL_PADDING, top + height / 2 + 1);
    }
    context.globalAlpha = 1;
    const outline =
      node === this.cursor ? ink.text : isMatch ? ink.match : node.name === chosen && ink.chosen;
    if (!outline || !node.parent) return;
    context.strokeStyle = outline;
    context.lineWidth = 1.5;
    context.strokeRect(left + 0.75, top + 0.75, Math.max(inner - 1.5, 0), height - 1.5);
  }

  /**
   * The best first.
   * @param {CallNode} node
   */
  labelsOf({ name, selected, weight, size }) {
    const { names } = selected.trace;
    if (name !== NONE) return [names[name].label, names[name].short, names[name].ends, names[name].brief];
    const { within } = this.scene;
    const what = within === NONE ? "All" : `Within the zoom to ${names[within].label}`;
    const cost = (selected.isApproximate ? "≈ " : "") + formatWeight(selected.metric.written, weight);
    return [size > 0 ? `${what} (${cost})` : "Nothing in this selection"];
  }

  /** @param {MouseEvent} event */
  nodeAt({ offsetX, offsetY }) {
    const row = this.boxes.at(Math.floor((Math.max(offsetY, 0) + this.scroller.scrollTop) / ROW_HEIGHT));
    return row?.find(({ left, width }) => offsetX >= left && offsetX < left + width)?.node;
  }

  /** @param {MouseEvent} event */
  onHover(event) {
    const node = this.nodeAt(event);
    this.canvas.style.cursor = node ? "pointer" : "";
    if (!node?.parent) {
      hideTooltip();
      return;
    }
    const { zoomed } = this.scene;
    const { selected } = node;
    const ofZoomed =
      zoomed.parent && node.depth > zoomed.depth && !selected.isCompared
        ? `; ${formatShare(node.weight, zoomed.weight)} of the zoomed frame`
        : "";
    showTooltip(event, [
      ...describeName(selected.trace, node.name),
      make("span", "", describeCost(selected, node.weight, node.base) + ofZoomed),
      ...describeFrames(selected, node.frames),
    ]);
  }

  /**
   * @param {CallNode} node
   * @param {CallNode} chosen
   */
  zoomTo(node, chosen = node) {
    this.cursor = chosen;
    hideTooltip();
    this.go({ [this.scene.isInverted ? "leaves" : "zoom"]: node.names, method: chosen.name });
  }

  /** @param {CallNode} node */
  moveTo(node) {
    this.cursor = node;
    const { scrollTop, clientHeight } = this.scroller;
    const top = node.depth * ROW_HEIGHT;
    this.scroller.scrollTop = Math.max(Math.min(scrollTop, top), top + 3 * ROW_HEIGHT - clientHeight);
    const { selected } = node;
    find("#cursor", HTMLElement).replaceChildren(
      make("strong", "", describeCost(selected, node.weight, node.base)),
      " ",
      node.parent ? selected.trace.names[node.name].full : "All",
    );
    this.draw();
  }

  /** @param {CallNode | null | undefined} node */
  choose(node) {
    if (!node) return;
    this.cursor = node;
    this.go({ method: node.name }, "replace");
  }

  /**
   * Goes through the matches, the widest first, and zooms to one that is not drawn. False if there is none.
   * @param {-1 | 1} direction
   */
  nextMatch(direction) {
    const { root, matches } = this.scene;
    const nodes = matches ? root.search(matches, MOST_MATCHES_VISITED) : [];
    const at = nodes.indexOf(this.cursor);
    const next = nodes.at(at < 0 && direction < 0 ? -1 : (at + direction) % nodes.length);
    if (!next) return false;
    const isWideIn = (/** @type {CallNode} */ { size }) =>
      (this.canvas.clientWidth * next.size) / size >= NARROWEST_LABEL;
    if (this.isDrawn(next) && isWideIn(this.scene.zoomed)) this.choose(next);
    else this.zoomTo(next.lineage.find(isWideIn) ?? next, next);
    return true;
  }

  /** @param {-1 | 1} direction */
  neighbour(direction) {
    const row = this.boxes.at(this.cursor.depth) ?? [];
    return row[row.findIndex((box) => box.node === this.cursor) + direction]?.node;
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const { cursor, scene } = this;
    actOnKey(event, {
      ArrowUp: () => this.choose(cursor.parent),
      ArrowDown: () =>
        this.choose(this.boxes.at(cursor.depth + 1)?.find((box) => box.node.parent === cursor)?.node),
      ArrowLeft: () => this.choose(this.neighbour(-1)),
      ArrowRight: () => this.choose(this.neighbour(1)),
      Enter: () => this.zoomTo(cursor),
      Backspace: () => this.zoomTo(scene.zoomed.parent ?? scene.root),
    });
  }
}
