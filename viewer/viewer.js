// Shows a view. Every part is drawn from the view alone, so the controls and the figures cannot disagree.
import { buildCallTree, startsBelowProcess } from "./call_tree.js";
import { Colouring, coloursFor } from "./colours.js";
import { Controls } from "./controls.js";
import { methodCosts } from "./costs.js";
import { actOnKey, find, hideTooltip, isDark } from "./dom.js";
import { Findings } from "./findings.js";
import { FlameGraph } from "./flame_graph.js";
import { LaneData } from "./lane_data.js";
import { Lanes } from "./lanes.js";
import { Pickers } from "./pickers.js";
import { chargedFrames, Selected } from "./selection.js";
import { Tables } from "./tables.js";
import { formatCounted, formatShare } from "./text.js";
import { processesOverTime, Timeline } from "./timeline.js";
import { showAboutMetric, showVerdict } from "./verdict.js";
import { Address } from "./view.js";
import { NONE } from "./written.js";
/** @import { Metric, Trace } from "./data.js" */
/** @import { Go } from "./view.js" */

export class Viewer {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.address = new Address(trace);
    this.view = this.address.read();
    /** @type {Map<string, {inputs: unknown[], result: unknown}>} */
    this.results = new Map();
    /** @type {Go} */
    this.go = (changes, how) => {
      this.view = { ...this.view, ...changes };
      this.show();
      if (how === "replace") this.address.replace(this.view);
      else this.address.push(this.view);
    };
    const currentView = () => this.view;
    this.controls = new Controls(trace, currentView, this.go);
    this.pickers = new Pickers(trace, currentView, this.go);
    this.timeline = new Timeline(trace, this.go);
    this.tables = new Tables(trace, currentView, this.go);
    /** @type {FlameGraph | undefined} made when it is first shown, like the lanes */
    this.graph = undefined;
    /** @type {Lanes | undefined} */
    this.lanes = undefined;
    const findings = new Findings(trace, this.address, this.go);
    showVerdict(trace, findings);
    findings.show();

    addEventListener("popstate", () => {
      this.view = this.address.read();
      this.show();
    });
    addEventListener("keydown", (event) => this.onKey(event));
    this.controls.search.addEventListener("keydown", (event) => this.onSearchKey(event));
    find("#theme", HTMLElement).addEventListener("click", () => this.setTheme(!isDark()));
    find("#show-keys", HTMLElement).addEventListener("click", () =>
      find("#keys", HTMLDialogElement).showModal(),
    );
  }

  /**
   * Does the work again only if one of its inputs has changed since the last time.
   * @template Result
   * @param {string} name
   * @param {unknown[]} inputs
   * @param {() => Result} work
   */
  whenChanged(name, inputs, work) {
    const last = this.results.get(name);
    const isSame = last?.inputs.every((input, index) => input === inputs[index]);
    const result = last && isSame ? /** @type {Result} */ (last.result) : work();
    this.results.set(name, { inputs, result });
    return result;
  }

  show() {
    const { trace, view, timeline } = this;
    hideTooltip();
    const metric = trace.metricCalled(view.metric);
    const selected = metric && this.select(metric);
    this.controls.showTabs(view);
    find("#lanes", HTMLElement).hidden = !view.lanes;
    find("#stacks", HTMLElement).hidden = view.lanes;
    find("#selection", HTMLElement).classList.toggle("compared", selected?.isCompared ?? false);
    this.pickers.showRange(view);
    const countsProcesses = !selected || (view.lanes && trace.written.story?.shutdownFrom !== undefined);
    this.whenChanged("overview", [selected, countsProcesses, view.process, view.from, view.to], () => {
      this.pickers.showChoices(view, selected);
      if (countsProcesses) timeline.show(view, undefined, processesOverTime(trace));
      else
        timeline.show(
          view,
          metric,
          selected.overTime(() => true),
        );
    });
    timeline.highlight.weights = new Float64Array();
    timeline.draw();
    if (view.lanes && trace.written.story) {
      this.lanes ??= new Lanes(new LaneData(trace, trace.written.story), view, this.go);
      this.lanes.show(view);
    } else if (selected) {
      this.showStacks(selected);
    }
  }

  /** @param {Metric} metric */
  select(metric) {
    const { view } = this;
    const filters = JSON.stringify([view.focus, view.exclude, view.mine, view.unnamed, view.raw]);
    const charged = this.whenChanged("charged", [metric, filters], () => chargedFrames(metric, view));
    const inputs = [
      charged,
      view.process,
      view.thread,
      view.from,
      view.to,
      view.split,
      view.compare && !view.lanes,
    ];
    return this.whenChanged("selected", inputs, () => new Selected(metric, view, charged));
  }

  /** @param {Selected} selected */
  showStacks(selected) {
    const { trace, view, tables } = this;
    const [zoom, otherZoom] = view.inverted ? [view.leaves, view.zoom] : [view.zoom, view.leaves];
    const treeInputs = [
      selected,
      view.inverted,
      view.merged,
      otherZoom.join(),
      startsBelowProcess(trace, view.zoom),
    ];
    const { root, within } = this.whenChanged("tree", treeInputs, () => buildCallTree(selected, view));
    const node = root.follow(zoom);
    const zoomed = this.whenChanged("costs", [node], () => {
      const paths = node.branches.map(({ path }) => path);
      return { selected, paths, costs: methodCosts(selected, paths) };
    });
    const colours = coloursFor(selected);
    const mode = colours.includes(view.colour) ? view.colour : colours[0];
    const colouring = this.whenChanged("colouring", [mode, isDark()], () => new Colouring(trace, mode));
    const matches = this.whenChanged("matches", [selected, view.search], () => this.findMatches(selected));

    this.whenChanged("about", [selected.metric], () => showAboutMetric(selected.metric.written));
    this.controls.showOptions(view, selected, colours);
    this.whenChanged("legend", [colouring, node], () => this.controls.showLegend(colouring, node));
    this.whenChanged("methods", [zoomed, matches, view.order, view.ascending], () =>
      tables.showMethods(zoomed, matches, view),
    );
    this.whenChanged("chosen", [zoomed, view.method], () => tables.showChosen(zoomed, view.method));
    tables.markChosen(view.method);
    const scene = {
      root,
      zoomed: node,
      within,
      isInverted: view.inverted,
      colouring,
      matches,
      chosen: view.method,
    };
    (this.graph ??= new FlameGraph(scene, this.go)).show(scene);
    this.timeline.highlight = {
      ...this.whenChanged("highlight", [selected, matches, view.method], () =>
        this.highlightOf(selected, matches),
      ),
    };
  }

  /**
   * Also says how many there are, and their share.
   * @param {Selected} selected
   */
  findMatches(selected) {
    const wanted = this.view.search.trim().toLowerCase();
    const summary = find("#matches", HTMLElement);
    summary.textContent = "";
    if (!wanted) return null;
    const costs = this.whenChanged("all costs", [selected], () => methodCosts(selected, selected.paths));
    const matches = new Set(
      costs.map(({ id }) => id).filter((id) => this.trace.names[id].searched.includes(wanted)),
    );
    const isOnStack = selected.stacksWith(matches);
    const weight = selected.paths.reduce(
      (sum, path) => sum + (isOnStack[path.stack.id] ? path.weight : 0),
      0,
    );
    summary.textContent = `${formatCounted(matches.size, "method")}, ${formatShare(weight, selected.weight)}`;
    return matches;
  }

  /**
   * The overview shows when the matches ran, or else the chosen method.
   * @param {Selected} selected
   * @param {Set<number> | null} matches
   */
  highlightOf(selected, matches) {
    if (!matches && this.view.method === NONE) return { weights: new Float64Array(), colour: "accent" };
    const isOnStack = selected.stacksWith(matches ?? new Set([this.view.method]));
    return {
      weights: selected.overTime(({ stack }) => isOnStack[stack.id]),
      colour: matches ? "match" : "accent",
    };
  }

  focusMain() {
    find(this.view.lanes ? "#lane-scroller" : "#graph", HTMLElement).focus({ preventScroll: true });
  }

  /** @param {KeyboardEvent} event */
  onSearchKey(event) {
    const direction = event.shiftKey ? -1 : 1;
    actOnKey(event, {
      Enter: () => {
        if (!this.graph?.scene.matches?.size || this.graph.nextMatch(direction)) return;
        this.go({ zoom: [], leaves: [] }); // the zoom of the other direction hides them
        this.graph.nextMatch(direction);
      },
      Escape: () => {
        this.go({ search: "" }, "replace");
        this.focusMain();
      },
    });
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const { view, controls, go } = this;
    if (find("#keys", HTMLDialogElement).open || (event.target === controls.search && event.key !== "Escape"))
      return;
    const withStacks = (/** @type {() => void} */ action) => () => {
      if (this.trace.metrics.length > 0) controls.openTab({ lanes: false });
      if (!this.view.lanes) action();
    };
    const takesDigits = event.target instanceof Element && event.target.matches("select, [type=number]");
    const tabs = controls.tabs
      .slice(0, takesDigits ? 0 : 9)
      .map((tab, index) => [index + 1, () => tab.click()]);
    actOnKey(event, {
      ...Object.fromEntries(tabs),
      Escape: () => {
        go(view.lanes ? { wait: NONE, link: 0, lane: NONE } : { zoom: [], leaves: [] });
        this.focusMain();
      },
      "/": withStacks(() => {
        controls.search.focus();
        controls.search.select();
      }),
      "?": () => find("#show-keys", HTMLElement).click(),
      f: () => go({ findings: !view.findings }),
      l: () => {
        controls.openTab({ lanes: this.trace.written.story !== undefined });
        this.focusMain();
      },
      g: withStacks(() => this.focusMain()),
      m: withStacks(() => find("#methods tbody tr", HTMLElement).focus()),
      i: withStacks(() => go({ inverted: !view.inverted })),
      y: withStacks(() => view.method !== NONE && find("#copy", HTMLElement).click()),
      c: withStacks(() => {
        const { options, selectedIndex, length } = controls.colour;
        go({ colour: options[(selectedIndex + 1) % length].value }, "replace");
      }),
      t: () => this.setTheme(!isDark()),
    });
  }

  /** @param {boolean} dark */
  setTheme(dark) {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    this.show();
  }
}
