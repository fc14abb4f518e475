// A method's source, with the cost of each line as `jitstack annotate` counts it.
import { codeDepth, Ledger } from "./costs.js";
import { make } from "./dom.js";
import { formatShare, formatWeight, visible } from "./text.js";
/** @import { Cost } from "./costs.js" */
/** @import { Path, Selected } from "./selection.js" */
/** @import { Excerpt } from "./written.js" */

/**
 * @param {Selected} selected
 * @param {number} weight
 */
function makeLineCost({ metric, weight: whole, isApproximate }, weight) {
  const cell = make("td", "cost");
  if (weight === 0) return cell;
  const share = formatShare(weight, whole);
  cell.append(isApproximate ? "≈" : "", share);
  cell.title = formatWeight(metric.written, weight);
  cell.style.setProperty("--share", share);
  return cell;
}

/**
 * @param {Selected} selected
 * @param {Excerpt} excerpt
 * @param {Map<number, Cost>} costs by line
 */
function makeSource(selected, { file, firstLine, text, note }, costs) {
  const lines = text
    ? text
        .replace(/[\r\n]+$/, "")
        .replaceAll("\t", "    ")
        .split(/\r\n?|\n/)
    : [];
  const indent = Math.min(...lines.filter((line) => line.trim()).map((line) => line.search(/\S/)));
  const numbers = new Set([...lines.map((_, index) => firstLine + index), ...costs.keys()]);
  const rows = [...numbers]
    .sort((a, b) => a - b)
    .map((line) =>
      make(
        "tr",
        "",
        makeLineCost(selected, costs.get(line)?.self ?? 0),
        makeLineCost(selected, costs.get(line)?.total ?? 0),
        make("td", "line muted", String(line)),
        make("td", "code", visible(lines[line - firstLine]?.slice(indent) ?? "")),
      ),
    );
  const title = make("th", "", visible(file.replace(/.*[\\/]/, "")));
  title.title = visible(file);
  const headings = make(
    "tr",
    "",
    make("th", "cost", "Self"),
    make("th", "cost", "Total"),
    make("th", "line", "Line"),
    title,
  );
  const table = make("table", "source", make("thead", "", headings), make("tbody", "", ...rows));
  return make("div", "", table, ...(note ? [make("p", "muted", note)] : []));
}

/**
 * One table for each text that the methods were compiled from.
 * @param {Selected} selected
 * @param {Path[]} paths
 * @param {Set<number>} methods names without details
 */
export function makeSources(selected, paths, methods) {
  const { frames, methodNames, written } = selected.trace;
  /** @type {Map<string, number>} */
  const ids = new Map();
  /** @type {{excerpt: number, line: number}[]} */
  const places = [];
  const placeOf = frames.map(({ excerpt, line }, frame) => {
    if (excerpt === undefined || line === undefined || !methods.has(methodNames[frame])) return undefined;
    const id = ids.get(`${excerpt} ${line}`) ?? places.push({ excerpt, line }) - 1;
    ids.set(`${excerpt} ${line}`, id);
    return id;
  });
  const ledger = new Ledger(places.length);
  for (const path of places.length > 0 ? paths : []) {
    const innermost = codeDepth(selected, path);
    path.frames.forEach((frame, depth) => {
      const place = placeOf[frame];
      if (place !== undefined && path.weight > 0) ledger.charge(place, path, depth === innermost);
    });
  }
  /** @type {Map<number, Map<number, Cost>>} */
  const byExcerpt = new Map();
  for (const cost of ledger.costs()) {
    const { excerpt, line } = places[cost.id];
    byExcerpt.set(excerpt, (byExcerpt.get(excerpt) ?? new Map()).set(line, cost));
  }
  return [...byExcerpt].map(([excerpt, costs]) => makeSource(selected, written.excerpts[excerpt], costs));
}
