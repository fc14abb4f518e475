// The tabs, and the controls above the flame graph. They only ever show the view, and ask for changes to it.
import { IDLE_LABEL } from "./data.js";
import { find, make, makeButton, makeSwatch } from "./dom.js";
import { formatCost, formatShare, visible } from "./text.js";
/** @import { CallNode } from "./call_tree.js" */
/** @import { Colouring } from "./colours.js" */
/** @import { Trace } from "./data.js" */
/** @import { Selected } from "./selection.js" */
/** @import { Go, View } from "./view.js" */

const CHECKBOXES = /** @type {const} */ (["inverted", "mine", "raw", "split", "merged", "compare"]);
const FILTERS = /** @type {const} */ (["focus", "exclude"]);
const MOST_MODULES_IN_LEGEND = 3;

/**
 * @param {string} id
 * @param {boolean} isOffered
 */
function offerCheckbox(id, isOffered) {
  find(`label:has(#${id})`, HTMLElement).hidden = !isOffered;
}

export class Controls {
  /**
   * @param {Trace} trace
   * @param {() => View} currentView
   * @param {Go} go
   */
  constructor(trace, currentView, go) {
    this.trace = trace;
    this.go = go;
    this.search = find("#search", HTMLInputElement);
    this.colour = find("#colour", HTMLSelectElement);
    this.tabs = trace.metrics.map(({ name, label, written }) => {
      const tab = makeButton("", label, () => this.openTab({ lanes: false, metric: name }));
      tab.append(make("span", "muted", formatCost(written, written.total)));
      tab.dataset.metric = name;
      return tab;
    });
    find("#tabs", HTMLElement).append(...this.tabs);
    find("#show-lanes", HTMLElement).hidden = !trace.written.story;
    find("#show-lanes", HTMLElement).addEventListener("click", () => this.openTab({ lanes: true }));
    find("#show-findings", HTMLElement).addEventListener("click", () =>
      go({ findings: !currentView().findings }),
    );

    for (const key of CHECKBOXES) {
      const box = find(`#${key}`, HTMLInputElement);
      box.addEventListener("change", () => go({ [key]: box.checked }));
    }
    const busy = find("#busy", HTMLInputElement);
    busy.addEventListener("change", () => {
      const others = currentView().exclude.filter((text) => text !== IDLE_LABEL);
      go({ exclude: busy.checked ? [...others, IDLE_LABEL] : others });
    });
    for (const key of FILTERS)
      find(`#${key}`, HTMLElement).addEventListener("click", () => {
        const view = currentView();
        go({ [key]: [...new Set([...view[key], view.search.trim()])], search: "" });
      });
    this.search.addEventListener("input", () => go({ search: this.search.value }, "replace"));
    this.colour.addEventListener("change", () => go({ colour: this.colour.value }, "replace"));
    find("#unzoom", HTMLElement).addEventListener("click", () => go({ zoom: [], leaves: [] }));
    offerCheckbox(
      "mine",
      trace.frames.some(({ isMine }) => isMine),
    );
    offerCheckbox(
      "split",
      trace.frames.some(({ method }) => method !== undefined),
    );
    offerCheckbox(
      "merged",
      trace.frames.some(({ grade }) => grade === "unnamed"),
    );
  }

  /**
   * In a narrow window the findings cover everything else, so they make way.
   * @param {Partial<View>} changes
   */
  openTab(changes) {
    const isCovered = find("main", HTMLElement).offsetParent === null;
    this.go(isCovered ? { ...changes, findings: false } : changes);
  }

  /** @param {View} view */
  showTabs(view) {
    document.body.classList.toggle("with-findings", view.findings);
    find("#show-findings", HTMLElement).ariaPressed = String(view.findings);
    find("#show-lanes", HTMLElement).ariaCurrent = String(view.lanes);
    for (const tab of this.tabs) tab.ariaCurrent = String(!view.lanes && tab.dataset.metric === view.metric);
    find("#filters", HTMLElement).replaceChildren(
      ...FILTERS.flatMap((key) =>
        view[key].map((text) => {
          const name = this.trace.names.find(({ full }) => full === text)?.label ?? visible(text);
          const remove = () => this.go({ [key]: view[key].filter((other) => other !== text) });
          const chip = makeButton("chip", `${key === "focus" ? "Only" : "Without"} ${name}`, remove);
          chip.title = `Remove this filter: ${visible(text)}`;
          return chip;
        }),
      ),
      ...(view.unnamed ? [makeButton("chip", "Only unnamed code", () => this.go({ unnamed: false }))] : []),
    );
  }

  /**
   * @param {View} view
   * @param {Selected} selected
   * @param {string[]} colours
   */
  showOptions(view, { metric }, colours) {
    const { helpers, helperKind, base, isOfThreadStates } = metric.written;
    for (const key of CHECKBOXES) find(`#${key}`, HTMLInputElement).checked = view[key];
    find("#busy", HTMLInputElement).checked = view.exclude.includes(IDLE_LABEL);
    offerCheckbox("busy", isOfThreadStates && ["blocked", "wall"].includes(metric.name));
    offerCheckbox("raw", helpers.length > 0);
    offerCheckbox("compare", base !== undefined);
    find("#raw-text", HTMLElement).textContent = helperKind === "throw" ? "Throw helpers" : "PollGC helpers";
    if (this.search.value !== view.search) this.search.value = view.search;
    for (const key of FILTERS) find(`#${key}`, HTMLElement).hidden = !view.search.trim();
    this.colour.replaceChildren(...colours.map((mode) => new Option(`Colour by ${mode}`, mode)));
    this.colour.selectedIndex = Math.max(colours.indexOf(view.colour), 0);
    find("#unzoom", HTMLElement).hidden = view.zoom.length + view.leaves.length === 0;
  }

  /**
   * @param {Colouring} colouring
   * @param {CallNode} zoomed
   */
  showLegend(colouring, zoomed) {
    const { weight: whole, isOnlyMine } = zoomed.selected;
    // What is charged to the user's frames was mostly spent in other code, of other tiers and modules.
    const hasShares = colouring.mode === "state" || (colouring.mode !== "change" && !isOnlyMine);
    const items = colouring
      .legend(zoomed)
      .slice(0, colouring.mode === "module" ? MOST_MODULES_IN_LEGEND : undefined)
      .map(({ shade, weight }) =>
        make(
          "li",
          "",
          makeSwatch(shade.colours[0]),
          `${shade.label} `,
          make("span", "muted", hasShares ? formatShare(weight, whole) : ""),
        ),
      );
    find("#legend", HTMLElement).replaceChildren(...items);
  }
}
