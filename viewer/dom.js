// The few ways in which the page is touched. Text only ever enters it as text nodes.

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 */
export function find(selector, type) {
  const found = document.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} className
 * @param {string} text
 * @param {() => void} onClick
 */
export function makeButton(className, text, onClick) {
  const button = make("button", className, text);
  button.addEventListener("click", onClick);
  return button;
}

/**
 * Text in which `this` is a command or an option.
 * @param {string} text
 */
export function withCode(text) {
  return text
    .split(/`((?:jitstack|collect|--)[^`]*)`/)
    .map((piece, index) => (index % 2 ? make("code", "", piece) : piece));
}

/**
 * Runs the action of the key, unless it is part of one of the browser's shortcuts.
 * @param {KeyboardEvent} event
 * @param {Record<string, (() => unknown) | undefined>} actions
 */
export function actOnKey(event, actions) {
  const action = actions[event.key];
  if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}

/**
 * Gives a function that calls `draw` once for the next frame, however often it is called.
 * @param {() => void} draw
 */
export function oncePerFrame(draw) {
  let isPending = false;
  return () => {
    if (isPending) return;
    isPending = true;
    requestAnimationFrame(() => {
      isPending = false;
      draw();
    });
  };
}

/**
 * The first of the texts that fits, or else the start of the last. A stub of a few letters would say nothing.
 * @param {CanvasRenderingContext2D} context
 * @param {string[]} texts
 * @param {number} room
 */
export function fitText(context, texts, room) {
  const fewestLetters = 6;
  const widthOf = (/** @type {string} */ text) => context.measureText(text).width;
  const whole = texts.find((text) => widthOf(text) <= room);
  if (whole !== undefined) return whole;
  const last = texts[texts.length - 1];
  let length = Math.floor((last.length * room) / widthOf(last));
  while (length >= fewestLetters && widthOf(`${last.slice(0, length)}…`) > room) length--;
  return length >= fewestLetters ? `${last.slice(0, length)}…` : "";
}

/** @param {string} colour */
export function makeSwatch(colour) {
  const swatch = make("span", "swatch");
  swatch.style.background = colour;
  return swatch;
}

/** @param {string} name of a colour in style.css */
export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export function isDark() {
  return document.documentElement.dataset.theme === "dark";
}

/**
 * Clears and sizes a canvas, so that it is drawn on in CSS pixels and is sharp on any screen.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
export function startDrawing(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("the browser cannot draw on a canvas");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = "middle";
  return context;
}

/**
 * @param {MouseEvent} event
 * @param {Node[]} lines
 */
export function showTooltip(event, lines) {
  const tooltip = find("#tooltip", HTMLElement);
  const margin = 14;
  tooltip.replaceChildren(...lines);
  tooltip.hidden = false;
  const left = Math.min(event.clientX + margin, innerWidth - tooltip.offsetWidth - margin);
  const fitsBelow = event.clientY + margin + tooltip.offsetHeight < innerHeight;
  const top = fitsBelow ? event.clientY + margin : event.clientY - margin - tooltip.offsetHeight;
  tooltip.style.left = `${Math.max(left, 0)}px`;
  tooltip.style.top = `${Math.max(top, 0)}px`;
}

export function hideTooltip() {
  find("#tooltip", HTMLElement).hidden = true;
}
