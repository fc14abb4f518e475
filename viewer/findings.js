// The findings of `report`, each as a link to the view that shows its evidence.
import { changeOf, methodCosts } from "./costs.js";
import { IDLE_LABEL } from "./data.js";
import { shareOfChange } from "./describe.js";
import { find, make, withCode } from "./dom.js";
import { chargedFrames, Selected } from "./selection.js";
import { formatCost, formatShare, visible } from "./text.js";
import { NONE } from "./written.js";
/** @import { Metric, Trace } from "./data.js" */
/** @import { Address, Go, View } from "./view.js" */
/** @import { HotMethod, Mention, Sentence, Story } from "./written.js" */

const MOST_CHANGES = 6;
const RUNTIME_ACTIVITIES = ["coreclr![compiling]", "coreclr![garbage collection]"];
/** A wait that is less than this share of the trace would be hard to see without zooming in. */
const LEAST_VISIBLE_SHARE = 0.02;

/**
 * A heading of the report, or a line that has no links.
 * @param {string} text
 */
function makePlainLine(text) {
  const [, label, rest] = /^(\w+):\s+(.*)/.exec(text) ?? [];
  if (label) return make("p", "finding", make("b", "", label), make("span", "", ...withCode(visible(rest))));
  return text.startsWith(" ")
    ? make("p", "finding", make("b", ""), make("span", "", ...withCode(visible(text.trim()))))
    : make("h2", "", visible(text));
}

export class Findings {
  /**
   * @param {Trace} trace
   * @param {Address} address
   * @param {Go} go
   */
  constructor(trace, address, go) {
    this.trace = trace;
    this.address = address;
    this.go = go;
  }

  /**
   * Evidence is of the whole trace, so a link starts from the first view. It is only text if there is none.
   * @param {string} text
   * @param {Partial<View> | undefined} changes
   */
  makeLink(text, changes) {
    if (!changes) return make("span", "", text);
    const view = { ...this.address.first, compare: false, wait: NONE, ...changes };
    const link = make("a", "", text);
    link.href = this.address.encode(view);
    link.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      const coversEvidence = find("main", HTMLElement).offsetParent === null;
      this.go({ ...view, findings: !coversEvidence });
    });
    return link;
  }

  /**
   * @param {string} metric
   * @param {Partial<View>} changes
   */
  inMetric(metric, changes = {}) {
    return this.trace.metricCalled(metric) && { lanes: false, metric, ...changes };
  }

  /**
   * The lanes show what a process was doing when it ended, and the exceptions where a crash was thrown.
   * @param {string} heading
   */
  linkFromVerdict(heading) {
    const lanes = heading === "Ended" && this.trace.written.story ? { lanes: true } : undefined;
    return this.makeLink(heading, heading === "Stack" ? this.inMetric("exceptions") : lanes);
  }

  /** @param {number | undefined} name */
  chosen(name) {
    const { frames, methodNames } = this.trace;
    const frame = this.address.first.split ? NONE : frames.findIndex((known) => known.name === name);
    return { method: frame === NONE ? (name ?? NONE) : methodNames[frame] };
  }

  /**
   * @param {Story} story
   * @param {Sentence} sentence
   */
  atWait({ waits }, { wait, link }) {
    const { steps } = this.trace.written;
    const [, start, length] = waits[wait];
    const isBrief = length < LEAST_VISIBLE_SHARE * steps.count * steps.milliseconds * 1000;
    return { lanes: true, wait, link, ...(isBrief && this.trace.stepsAround(start, start + length, 4)) };
  }

  /**
   * The metric that has the stacks of a sentence's methods.
   * @param {Sentence} sentence
   * @param {string} topic its label, or else the heading above it
   */
  metricOf({ wait }, topic) {
    if (wait !== NONE) return "blocked";
    return /await/i.test(topic) ? "awaits" : topic === "Thrown" ? "exceptions" : "cpu";
  }

  /**
   * @param {Story} story
   * @param {Sentence} sentence
   * @param {string} topic
   * @returns {Partial<View> | undefined}
   */
  evidenceFor(story, sentence, topic) {
    if (sentence.wait !== NONE) return this.atWait(story, sentence);
    const mentions = sentence.pieces.filter((piece) => typeof piece !== "string");
    const method = this.chosen(mentions.findLast(({ name }) => name !== undefined)?.name);
    const lanes = { lanes: true, lane: mentions.find(({ thread }) => thread !== undefined)?.thread ?? NONE };
    const metric = this.metricOf(sentence, topic);
    if (metric !== "cpu") return this.inMetric(metric, method) ?? lanes;
    const process = mentions.at(0)?.process ?? NONE;
    const exits = story.processLanes.flatMap(({ exit }) => exit ?? []);
    const shutdown = story.shutdownFrom !== undefined && {
      ...lanes,
      ...this.trace.stepsAround(story.shutdownFrom, Math.max(...exits), 0.05),
    };
    /** @type {Record<string, Partial<View> | false | undefined>} */
    const byTopic = {
      Ready: this.inMetric("ready"),
      Paused: this.inMetric("blocked", { focus: ["[blocked: paused]"] }),
      Idle: this.inMetric("blocked", { focus: [IDLE_LABEL] }),
      GC: { ...lanes, process },
      Pool: this.inMetric("blocked", { process, exclude: [IDLE_LABEL] }),
      JIT: this.inMetric("cpu", { process, colour: "tier" }),
      Shutdown: shutdown,
      Last: shutdown,
      Slowest: shutdown,
    };
    return (Object.hasOwn(byTopic, topic) && byTopic[topic]) || lanes;
  }

  /**
   * @param {Story} story
   * @param {Sentence} sentence
   * @param {string} topic
   * @param {Mention} mention
   */
  evidenceOfMention(story, sentence, topic, { name = NONE, thread = NONE, process = NONE }) {
    if (thread !== NONE)
      return sentence.wait === NONE ? { lanes: true, lane: thread } : this.atWait(story, sentence);
    if (process !== NONE) return { lanes: true, process };
    if (name === NONE) return undefined;
    if (sentence.link > 0 && sentence.wait !== NONE) return this.atWait(story, sentence);
    const metric = this.metricOf(sentence, topic);
    return this.inMetric(metric, { ...this.chosen(name), exclude: metric === "blocked" ? [IDLE_LABEL] : [] });
  }

  /** @param {Story} story */
  makeLines(story) {
    let heading = "";
    return story.findings.map((line) => {
      if ("text" in line) {
        heading = line.text;
        return makePlainLine(line.text);
      }
      const lead = line.prefix.trim().replace(/:$/, "");
      const topic = /^\D/.test(lead) ? lead : line.prefix ? heading : "";
      const pieces = line.pieces.flatMap((piece) =>
        typeof piece === "string"
          ? withCode(visible(piece))
          : [this.makeLink(visible(piece.text), this.evidenceOfMention(story, line, topic, piece))],
      );
      if (!line.prefix) return make("p", "paragraph", ...pieces);
      const link = lead ? [this.makeLink(lead, this.evidenceFor(story, line, topic))] : [];
      return make("p", "finding", make("b", "", ...link), make("span", "", ...pieces));
    });
  }

  /**
   * @param {string} cost
   * @param {string} share
   * @param {HTMLElement} link
   */
  makeMethodLine(cost, share, link) {
    link.title = link.textContent ?? "";
    return make("p", "finding method", make("b", "", cost), make("span", "muted", share), link);
  }

  /**
   * The tables charge unnamed code to itself, so a link to a part of it selects just that part.
   * @param {HotMethod} hot
   * @returns {Partial<View>}
   */
  evidenceOfHotMethod({ text, name, isActivity, share }) {
    const { trace } = this;
    if (isActivity) return { ...this.chosen(name), focus: [text], unnamed: true };
    const standIn = trace.standIns.get(text);
    if (!share) return this.chosen(standIn === undefined ? name : trace.frames[standIn].name);
    const [leaf, caller] = [share.name, share.caller].map((id) => this.chosen(id).method);
    const hasModule = !trace.names[share.name]?.full.startsWith("?!");
    return {
      method: caller === NONE ? leaf : caller,
      inverted: true,
      merged: hasModule,
      leaves: [leaf, caller].filter((id) => id !== NONE),
      thread: share.thread,
      exclude: hasModule
        ? RUNTIME_ACTIVITIES.filter((label) => trace.names.some(({ full }) => full === label))
        : [],
    };
  }

  /** @param {Story} story */
  makeHotMethods({ hotMetric, hotMethods, areUnnamedSplit }) {
    const { trace } = this;
    const written = trace.metricCalled(hotMetric)?.written;
    if (!written) return [];
    const lines = hotMethods.map((hot) => {
      const { text, name, self } = hot;
      const link = this.makeLink(
        trace.names[name]?.signature ?? visible(text),
        this.inMetric(hotMetric, this.evidenceOfHotMethod(hot)),
      );
      link.classList.toggle("wrapped", hot.share !== undefined); // its end says the most
      return this.makeMethodLine(formatCost(written, self), formatShare(self, written.total), link);
    });
    return [
      make(
        "h2",
        "",
        hotMetric === "cpu" ? "Working code, by its own CPU time" : "Methods, by their own time",
      ),
      ...lines,
      make(
        "p",
        "muted",
        areUnnamedSplit
          ? "This list splits unnamed code of the runtime, or of no module, by what it ran for."
          : "",
      ),
    ];
  }

  /** @param {Metric} metric */
  makeChanges(metric) {
    const { first } = this.address;
    const selected = new Selected(metric, first, chargedFrames(metric, first));
    const changes = methodCosts(selected, selected.paths).map(({ id, self, baseSelf }) => ({
      id,
      change: changeOf(self, baseSelf),
    }));
    const tables = [1, -1].flatMap((sign) => [
      make("h2", "", sign > 0 ? "Gained" : "Lost"),
      ...changes
        .filter(({ change }) => sign * change > 0)
        .sort((a, b) => sign * (b.change - a.change))
        .slice(0, MOST_CHANGES)
        .map(({ id, change }) => {
          const link = this.makeLink(this.trace.names[id].signature, {
            compare: true,
            method: id,
            ascending: sign < 0,
          });
          const cost = (sign > 0 ? "+" : "−") + formatCost(metric.written, Math.abs(change));
          return this.makeMethodLine(cost, shareOfChange(selected, change), link);
        }),
    ]);
    const comparison = metric.written.base?.comparison.split("\n").filter(Boolean) ?? [];
    return [
      make("h2", "", `${metric.label}, compared with the base`),
      ...comparison.map(makePlainLine),
      ...tables,
    ];
  }

  show() {
    const { story } = this.trace.written;
    const metric = this.trace.metricCalled(this.address.first.metric);
    const parts = story ? [this.makeHotMethods(story), this.makeLines(story)] : [];
    find("#found", HTMLElement).replaceChildren(
      ...(metric?.written.base ? this.makeChanges(metric) : []),
      ...(this.address.first.lanes ? parts.reverse() : parts).flat(), // what the page opens with comes first
    );
  }
}
