// The sortable table of methods, and one method's source, callers and callees. All follow the zoom.
import { changeOf, relatedCosts } from "./costs.js";
import { describeCost, describeFrames, shareOfChange } from "./describe.js";
import { actOnKey, find, make } from "./dom.js";
import { addTo } from "./selection.js";
import { makeSources } from "./source.js";
import { formatCost, formatCount, formatShare, withSign } from "./text.js";
/** @import { Cost } from "./costs.js" */
/** @import { Trace } from "./data.js" */
/** @import { Path, Selected } from "./selection.js" */
/** @import { Go, View } from "./view.js" */

/** @typedef {{selected: Selected, paths: Path[], costs: Cost[]}} Zoomed */

const ROWS_AT_ONCE = 100;
const USUAL_DIGITS = 7; // as in "10.0 ms"

/**
 * Enter acts as a click, and the arrows move, so each table is one stop for Tab.
 * @param {KeyboardEvent} event
 */
function moveInTable(event) {
  const row = event.target;
  if (!(row instanceof HTMLTableRowElement)) return;
  const focus = (/** @type {Element | null} */ next) => next instanceof HTMLElement && next.focus();
  actOnKey(event, {
    Enter: () => row.click(),
    ArrowDown: () => focus(row.nextElementSibling),
    ArrowUp: () => focus(row.previousElementSibling),
  });
}

/**
 * A cost with its share, or in a comparison its change. The title has the exact number.
 * @param {Selected} selected
 * @param {number} weight
 * @param {number} base
 */
function makeCostCell(selected, weight, base) {
  const { written } = selected.metric;
  const change = changeOf(weight, base);
  const share = selected.isCompared ? shareOfChange(selected, change) : formatShare(weight, selected.weight);
  const cost = selected.isCompared
    ? withSign(change, formatCost(written, Math.abs(change)))
    : formatCost(written, weight);
  const kind = !selected.isCompared || change === 0 ? "" : change > 0 ? " gained" : " lost";
  const cell = make(
    "td",
    `cost${kind}`,
    selected.isApproximate ? "≈ " : "",
    cost,
    make("span", "muted", share),
  );
  cell.title = formatCount(selected.isCompared ? change : weight);
  cell.style.setProperty("--share", share.replace(/^[+−]/, ""));
  return cell;
}

export class Tables {
  /**
   * @param {Trace} trace
   * @param {() => View} currentView
   * @param {Go} go
   */
  constructor(trace, currentView, go) {
    this.trace = trace;
    this.go = go;
    this.inferred = new Set(
      trace.frames
        .filter(({ grade }) => grade === "inferred")
        .flatMap(({ name, method }) => [name, method ?? name]),
    );
    this.headings = [...find("#methods", HTMLTableElement).querySelectorAll("th")];
    for (const heading of this.headings)
      heading.addEventListener("click", () => {
        const view = currentView();
        const order = heading.dataset.order ?? "";
        const ascending = order === view.order ? !view.ascending : order === "name" || order === "module";
        go({ order, ascending }, "replace");
      });
    find("#tables", HTMLElement).addEventListener("keydown", moveInTable);

    const fullName = find("#method-name", HTMLElement);
    const copy = find("#copy", HTMLElement);
    copy.addEventListener("click", async () => {
      getSelection()?.selectAllChildren(fullName);
      await navigator.clipboard.writeText(fullName.textContent ?? "");
      copy.textContent = "Copied";
    });
    for (const key of /** @type {const} */ (["focus", "exclude"]))
      find(`#${key}-method`, HTMLElement).addEventListener("click", () =>
        go({ [key]: [...new Set([...currentView()[key], fullName.textContent])] }),
      );
  }

  /** @param {number} name */
  nameCell(name) {
    const { signature, namespace, full } = this.trace.names[name];
    const mark = this.inferred.has(name) ? "~ " : "";
    const cell = make("td", "name", mark, signature, make("span", "muted", namespace));
    cell.title = full;
    return cell;
  }

  /**
   * @param {string} table
   * @param {Cost[]} costs
   * @param {(cost: Cost) => HTMLElement[]} cellsOf
   */
  fill(table, costs, cellsOf, limit = ROWS_AT_ONCE) {
    const body = find(`${table} tbody`, HTMLTableSectionElement);
    const hadFocus = body.contains(document.activeElement);
    body.replaceChildren();
    for (const cost of costs.slice(0, limit)) {
      const row = body.appendChild(make("tr", "", ...cellsOf(cost)));
      row.dataset.name = String(cost.id);
      row.addEventListener("click", () => this.go({ method: cost.id }));
    }
    if (costs.length === 0 || costs.length > limit) {
      const text = costs.length === 0 ? "Nothing" : `Show more (${formatCount(costs.length - limit)} left)`;
      const cell = make("td", "muted", text);
      cell.colSpan = 2;
      body.appendChild(make("tr", "", cell)).addEventListener("click", () => {
        this.fill(table, costs, cellsOf, limit * 4);
        body.rows.item(limit)?.focus();
      });
    }
    [...body.rows].forEach((row, index) => (row.tabIndex = index === 0 ? 0 : -1));
    if (hadFocus) body.rows[0].focus({ preventScroll: true });
  }

  /**
   * @param {Zoomed} zoomed
   * @param {Set<number> | null} matches
   * @param {View} view
   */
  showMethods({ selected, costs }, matches, { order, ascending }) {
    const { names } = this.trace;
    for (const heading of this.headings)
      heading.ariaSort = heading.dataset.order !== order ? null : ascending ? "ascending" : "descending";
    const tables = find("#tables", HTMLElement);
    const longest = formatCost(selected.metric.written, Math.max(selected.weight, selected.base)).length;
    const marks = Number(selected.isCompared) + 2 * Number(selected.isApproximate);
    tables.style.setProperty("--digits", String(Math.max(longest, USUAL_DIGITS) + marks));
    tables.classList.toggle("compared", selected.isCompared);
    const keyOf = (/** @type {Cost} */ { id, self, total, baseSelf, baseTotal }) => {
      if (order === "self" || order === "total")
        return order === "self" ? self - baseSelf : total - baseTotal;
      return names[id][order === "name" ? "signature" : "module"].toLowerCase();
    };
    const sorted = costs
      .filter(({ id }) => matches?.has(id) ?? true)
      .map((cost) => ({ cost, key: keyOf(cost) }))
      .sort((a, b) => (Number(a.key > b.key) - Number(a.key < b.key)) * (ascending ? 1 : -1))
      .map(({ cost }) => cost);
    this.fill("#methods", sorted, ({ id, self, total, baseSelf, baseTotal }) => [
      makeCostCell(selected, self, baseSelf),
      makeCostCell(selected, total, baseTotal),
      this.nameCell(id),
      make("td", "module muted", names[id].module),
    ]);
    find("#method-list", HTMLElement).scrollTop = 0;
  }

  /** @param {number} chosen */
  markChosen(chosen) {
    for (const row of find("#methods tbody", HTMLTableSectionElement).rows)
      row.ariaCurrent = String(row.dataset.name === String(chosen));
  }

  /**
   * @param {Zoomed} zoomed
   * @param {number} chosen
   */
  showChosen({ selected, paths, costs }, chosen) {
    const cost = costs.find(({ id }) => id === chosen);
    find("#chosen", HTMLElement).hidden = !cost;
    find("#details", HTMLElement).scrollTop = 0;
    if (!cost) return;
    /** @type {Map<number, number>} */
    const frames = new Map();
    for (const path of paths) {
      const innermost = path.frames.findLast((frame) => selected.nameOf[frame] === chosen);
      if (innermost !== undefined) addTo(frames, innermost, path.weight);
    }
    const name = this.trace.names[chosen];
    find("#method-title", HTMLElement).textContent = name.signature;
    find("#method-name", HTMLElement).textContent = name.full;
    find("#copy", HTMLElement).textContent = "Copy name";
    const sources = makeSources(
      selected,
      paths,
      new Set([...frames.keys()].map((frame) => this.trace.methodNames[frame])),
    );
    find("#method", HTMLElement).replaceChildren(
      make("span", "", make("span", "muted", "Self "), describeCost(selected, cost.self, cost.baseSelf)),
      make("span", "", make("span", "muted", "Total "), describeCost(selected, cost.total, cost.baseTotal)),
      ...describeFrames(selected, frames),
    );
    find("#sources", HTMLElement).replaceChildren(...sources);
    const cellsOf = (/** @type {Cost} */ { id, total, baseTotal }) => [
      makeCostCell(selected, total, baseTotal),
      this.nameCell(id),
    ];
    this.fill("#callers", relatedCosts(selected, paths, chosen, -1), cellsOf);
    this.fill("#callees", relatedCosts(selected, paths, chosen, 1), cellsOf);
  }
}
