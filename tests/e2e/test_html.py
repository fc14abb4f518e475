"""The HTML page, driven in Chromium, and report --open."""

import json
import os
import random
import re
from pathlib import Path

from clr import JITTED, Method
from etl_builder import app_trace
from harness import CORPUS, DEMO, Case, needs_corpus, recorded
from nettrace_builder import Nettrace
from page_harness import PageCase, own_name

MAIN, WORK, LEAF, IDLE = (
    Method(name, 0x10000 * i) for i, name in enumerate(["Main", "Work", "Leaf", "Idle"], 1)
)
TIER_0, TIER_1 = JITTED | 3 << 7, JITTED | 4 << 7


def profile():
    """Main has Work (60%, most of it in Leaf by way of itself), then Idle (30%), then Leaf (10%)."""
    trace = Nettrace()
    stacks = [(WORK, MAIN)] * 2 + [(LEAF, WORK, WORK, MAIN)] * 4 + [(LEAF, MAIN)] + [(IDLE, MAIN)] * 3
    for i, stack in enumerate(stacks):
        trace.sample(1000 * i, *(method.inside for method in stack), tid=101 + (IDLE in stack))
    trace.rundown(9000, [MAIN, WORK, LEAF, IDLE])
    return trace


def two_processes():
    trace = app_trace()
    trace.process(0, pid=200, name="Other.exe")
    trace.thread(0, pid=200, tid=201)
    trace.image(0, "C:\\Windows\\clr.dll", 0x900000)
    for time in (1, 2, 3):
        trace.sample(time, WORK.inside, MAIN.inside, 0x900010, 0x900020, 0x900030)
    trace.sample(4, IDLE.inside, pid=200, tid=201)
    trace.bare_sample(5, LEAF.inside)
    trace.rundown(6, [MAIN, WORK, LEAF])
    trace.rundown(6, [IDLE], pid=200, tid=201)
    return trace


def data_of(page):
    return json.loads(re.search(r'id="profile">(.*?)</script>', page, re.DOTALL)[1])


class Page(PageCase):
    def cursor(self):
        return own_name(self.text("#cursor").split("% ")[1])

    def test_a_click_zooms(self):
        self.open(profile())
        self.assertEqual([self.frame_at(x, 2) for x in (0.59, 0.61, 0.95)], ["Work", "Idle", "Leaf"])
        self.assertEqual(self.colour_at(0.95, 4)[3], 0)
        self.browser.click(*self.in_graph(0.1, 3))
        self.assertEqual(
            [self.frame_at(0.95, depth) for depth in (2, 3, 4, 5)], ["Work", "Work", "Leaf", None]
        )
        self.assertEqual(self.colour_at(0.95, 4)[3], 255)
        self.assertEqual(self.text("#cursor"), "4 samples, 40.0% App!Shop.Program.Work(int32)")
        self.click("#unzoom")
        self.assertEqual(self.frame_at(0.95, 2), "Leaf")

    def test_the_graph_scrolls_and_can_be_made_lower(self):
        trace = Nettrace()
        trace.sample(1, LEAF.inside, *[WORK.inside] * 60)
        trace.rundown(2, [WORK, LEAF])
        self.open(trace)
        box = self.browser.bounds("#graph")
        for kind, rise in (("Pressed", 4), ("Moved", 104), ("Released", 104)):
            self.browser.mouse(kind, box["right"] - 4, box["bottom"] - rise)
        self.assertAlmostEqual(self.browser.bounds("#graph")["height"], box["height"] - 100, delta=2)
        self.each("#graph", "e.scrollTop = e.scrollHeight")
        x, _ = self.in_graph(0.5, 0)
        self.assertEqual(self.tooltip((x, self.browser.bounds("#graph")["bottom"] - 9))[0], "Program.Leaf")

    def test_keys_move_zoom_and_invert(self):
        self.open(profile())
        visited = []
        for key in ("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"):
            self.browser.press(key)
            visited.append(self.cursor())
        self.assertEqual(visited, ["Main", "Work", "Idle", "Leaf", "Leaf", "Idle"])
        self.browser.press("Enter")
        self.assertEqual(self.frame_at(0.01, 2), "Idle")
        self.browser.press("Backspace")
        self.assertEqual((self.cursor(), self.frame_at(0.01, 2)), ("Main", "Work"))
        self.browser.press("i")
        self.assertEqual([self.frame_at(x, 1) for x in (0.49, 0.51, 0.81)], ["Leaf", "Idle", "Work"])
        self.assertEqual([self.frame_at(x, 2) for x in (0.39, 0.41)], ["Work", "Main"])
        self.browser.press("m", "ArrowDown", "Enter")
        self.assertEqual(self.text("#method strong"), "Program.Idle")

    def test_search_counts_a_stack_once_and_fades_the_rest(self):
        self.open(profile())
        self.browser.press(*"/wORk")
        self.assertEqual((self.text("#matches"), self.listed()), ("1 method, 60.0%", ["Work"]))
        self.assertEqual([self.colour_at(x, 2)[3] == 255 for x in (0.5, 0.8)], [True, False])
        self.browser.press("Enter", "Enter")
        self.assertIn("4 samples", self.text("#cursor"))
        self.browser.press(*"(.*")
        self.assertEqual((self.text("#matches"), self.listed()), ("0 methods, 0.0%", []))
        self.browser.press("Escape")
        self.assertEqual((self.text("#matches"), len(self.listed())), ("", 4))

    def test_a_range_is_that_of_from_and_to(self):
        self.open(profile())
        self.browser.drag(*self.in_timeline(7.5), self.in_timeline(3.5)[0])
        start, end = self.each("#from, #to", "e.valueAsNumber")
        self.assertEqual((round(start, 1), round(end, 1)), (3.5, 7.5))
        self.assertEqual(self.text("#selected"), "4 samples, 40.0% of all")
        self.assert_agrees_with_report(profile(), "--from", start, "--to", end)
        self.assertEqual(self.frame_at(0.51, 2), "Leaf")
        self.type_into("#from", "1")
        self.type_into("#to", "3")
        self.assert_agrees_with_report(profile(), "--from", 1, "--to", 3)
        self.type_into("#from", "2.5")
        self.assertEqual((self.listed(), self.frame_at(0.5, 1)), ([], None))
        self.click("#timeline")
        self.assertEqual(self.text("#selected"), "10 samples")

    def test_the_table_sorts_and_shows_callers_and_callees(self):
        self.open(profile())
        self.assertEqual(self.listed(), ["Leaf", "Idle", "Work", "Main"])
        for column, order in [
            ("total", ["Main", "Work", "Leaf", "Idle"]),
            ("name", ["Idle", "Leaf", "Main", "Work"]),
            ("name", ["Work", "Main", "Leaf", "Idle"]),
        ]:
            self.click(f"[data-order={column}]")
            self.assertEqual(self.listed(), order)
        self.click("#methods tbody tr")
        (work,) = self.report(profile(), "--method", "Work")["methods"]
        for side in ("callers", "callees"):
            self.assertCountEqual(self.rows(f"#{side}"), [(m["total"], m["name"]) for m in work[side]])

    def test_pickers_and_samples_without_a_stack(self):
        trace = self.save(two_processes())
        self.open(trace)
        self.assert_agrees_with_report(trace)
        self.assertEqual(self.tooltip(self.in_graph(0.9, 1))[0], "Process Other (200)")
        self.assertEqual([self.frame_at(0.7, depth) for depth in (2, 3)], ["[sampled address only]", "Leaf"])
        self.pick("#thread", "Thread (201)")
        self.assert_agrees_with_report(trace, "--thread", 201)
        self.pick("#process", "Process App")
        self.assert_agrees_with_report(trace, "--process", "App")
        self.assertEqual([self.frame_at(0.1, depth) for depth in (1, 2)], ["clr!?", "Main"])
        self.click("#merged")
        self.assertEqual([self.frame_at(0.1, depth) for depth in (3, 4)], ["clr!?", "Main"])

    def test_helpers_cut_stacks_and_empty_stacks_cost_what_report_says(self):
        poll = Method("PollGC", 0x90000)
        poll.type = "System.Threading.Thread"
        stacks = [(poll, WORK, MAIN), (poll,), (poll, poll), (LEAF, poll, MAIN), (), (WORK,) * 99 + (poll,)]
        trace = Nettrace()
        for i, stack in enumerate(stacks * 2):
            trace.sample(i, *(method.inside for method in stack))
        trace.rundown(20, [MAIN, WORK, LEAF, poll])
        for metric in ("samples", "time"):
            self.open(trace, "--metric", metric)
            self.assertLessEqual({"[no stack]", "[stack cut at 100 frames]"}, set(self.listed()))
            self.assert_agrees_with_report(trace, "--metric", metric)
        self.click("#raw")
        self.assert_agrees_with_report(trace, "--metric", "time", "--raw")

    def test_colours_tell_grades_and_tiers_in_both_themes(self):
        cold, hot = Method("Work", 0x10000, flags=TIER_0), Method("Work", 0x20000, flags=TIER_1)
        trace = Nettrace()
        trace.module(0, module=0x8000, path="/dotnet/System.Private.CoreLib.dll")  # so the entry names code
        trace.load(0, cold)
        trace.load(0, hot)
        trace.entry(0, LEAF)
        for i, address in enumerate([hot.inside] * 4 + [cold.inside] * 2 + [LEAF.start + 1] * 3 + [0x50], 1):
            trace.sample(i, address)
        self.open(trace)
        self.assertEqual(
            self.each("#legend li", "e.textContent"), ["exact 60.0%", "inferred 30.0%", "unknown 10.0%"]
        )
        colours = [self.colour_at(x, 1) for x in (0.3, 0.5, 0.8, 0.97)]
        self.assertEqual([max(range(3), key=colour.__getitem__) for colour in colours], [1, 1, 0, 0])
        self.assertEqual(colours[0], colours[1])
        self.assertIn("Code tier 1 66.7%; tier 0 33.3%", self.tooltip(self.in_graph(0.3, 1)))
        self.browser.press("c")
        self.assertIn("tier 0 20.0%", self.text("#legend"))
        light = self.colour_at(0.3, 1)
        self.assertNotEqual(light, self.colour_at(0.5, 1))
        self.browser.prefer("dark")
        self.browser.wait_until("document.documentElement.dataset.theme === 'dark'")
        self.assertLess(sum(self.colour_at(0.3, 1)), sum(light))
        self.click("#theme")
        self.assertEqual(self.colour_at(0.3, 1), light)

    def assert_verdict_is_that_of_report(self, trace):
        report = " ".join(self.jitstack("report", trace, "--metric", "samples").out.split())
        lines = self.each("#verdict div", "e.firstChild.textContent + ': ' + e.lastChild.textContent")
        self.assertEqual(len(lines), 3)
        for line in [*lines, f"Health: {self.text('#badge')} Shows"]:
            self.assertIn(line, report)
        return report

    def test_a_damaged_trace_opens_with_advice(self):
        trace = Nettrace()
        trace.sample(1, MAIN.inside)
        trace.closed = False
        path = self.save(trace)
        self.open(path)
        report = self.assert_verdict_is_that_of_report(path)
        self.assertEqual(self.each("#badge", "e.className"), ["bad"])
        self.assertIn(self.each("#advice[open] li", "e.lastChild.textContent")[0], report)
        self.assertIn(self.report(path)["warnings"][0], self.text("#advice"))

    def test_the_demo_agrees_with_report(self):
        self.open(DEMO)
        self.assert_verdict_is_that_of_report(DEMO)
        self.assert_agrees_with_report(DEMO)

    @needs_corpus
    def test_real_traces_agree_with_report(self):
        for trace in (CORPUS / "etl/shutdown-capture-dcstop.etl.xz", *recorded("deep-net10")):
            self.open(trace)
            self.assert_agrees_with_report(trace)
            self.type_into("#to", "0.5")
            self.assert_agrees_with_report(trace, "--to", 0.5)

    def test_rundown_and_loss_are_marked(self):
        trace = Nettrace()
        for time in range(0, 4001, 10):
            trace.lose(5 * (time == 1010))
            trace.sample(time, MAIN.inside)
            if time == 3000:
                trace.rundown(time, [MAIN])
        self.open(trace)
        self.assertEqual(self.each("#timeline", "e.ariaLabel"), ["Cost over time, Rundown, Loss"])
        marked = [self.tooltip(self.in_timeline(seconds))[2] for seconds in (1.005, 2, 3)]
        self.assertEqual([re.match(r"\w*", line)[0] for line in marked], ["Loss", "", "Rundown"])

    @needs_corpus
    def test_other_metrics_agree_with_report(self):
        for name, metric, total in [
            ("alloc", "allocations", r" [kMG]B$"),
            ("contention", "contention", r" m?s$"),
            ("exceptions", "exceptions", r" exceptions$"),
        ]:
            words = [CORPUS / "nettrace" / f"{name}.nettrace", "--metric", metric]
            self.open(*words)
            self.assert_agrees_with_report(*words)
            self.assertRegex(self.text("#selected"), total)

    def test_text_from_a_trace_stays_text(self):
        markup = "</script><!--<script>alert(1)</script><img src=x onerror=alert(2)>\"';&amp;@script@"
        hostile = Method(markup + "\\\n\x1b[2J\ud800\u2028\u202e", 0x10000)
        shown = "App!Shop.Program." + markup + "\\\\x0a\\x1b[2J\ufffd\\u2028\\u202e(int32)"
        trace = app_trace()
        trace.process(0, pid=200, name="<img src=x>\n\x1b.exe")
        trace.thread(0, pid=200, tid=201)
        trace.load(0, hostile)
        trace.sample(1, hostile.inside, hostile.inside)
        trace.sample(2, hostile.inside)
        trace.sample(2, 0x50, pid=200, tid=201)
        trace.rundown(3, [hostile])
        self.open(self.save(trace, os.fsdecode(b'<img src=x>\n\xe2".etl')))
        self.assertEqual(self.rows("#methods")[0], (2, 2, shown))
        self.browser.click(*self.in_graph(0.1, 2))
        self.assertIn(shown, self.tooltip(self.in_graph(0.2, 2)))
        self.assertEqual(self.rows("#callers"), [(1, shown)])
        self.assertIn("Process <img src=x>\\x0a\\x1b (200)", self.text("#process"))
        self.assertEqual(self.text("#title"), '<img src=x>\\x0a\ufffd".etl')
        self.type_into("#search", "</script>")
        self.assertEqual(self.text("#matches"), "1 method, 66.7%")
        self.assertEqual(self.each("script, img", "e.type"), ["application/json", "module"])

    def test_the_policy_lets_nothing_else_run_or_load(self):
        self.open(profile())
        added = '<script>document.body.id = "ran"</script><img src="picture.png">'
        changed = self.folder / "changed.html"
        changed.write_text(self.page.read_text().replace("</body>", added))
        self.page = None
        with self.assertRaisesRegex(RuntimeError, "(?s)script-src.*picture.png|picture.png.*script-src"):
            self.browser.open(changed)
        self.assertEqual(self.each("body", "e.id"), [""])


class File(Case):
    def data(self, *words):
        return data_of(self.jitstack("convert", *words, "--format", "HTML", "-o", "-").out)

    def test_it_names_nothing_that_a_filter_left_out(self):
        for words in (["--process", "Other"], ["--thread", 201], ["--from", 0.0035, "--to", 0.0045]):
            data = self.data(two_processes(), *words)
            self.assertEqual([thread["label"] for thread in data["threads"]], ["Thread (201)"])
            self.assertEqual(data["rows"][0], 0)
            self.assertNotRegex(json.dumps(data), "Process App|Work")

    def test_a_longer_trace_gets_longer_steps(self):
        for milliseconds, step in [(0, 1), (1999, 1), (2000, 2), (4000, 5), (86_400_000, 50_000)]:
            trace = Nettrace()
            trace.sample(0, MAIN.inside)
            trace.sample(milliseconds, MAIN.inside)
            steps = self.data(trace)["steps"]
            self.assertEqual(steps, {"milliseconds": step, "first": 0, "count": milliseconds // step + 1})

    def test_many_samples_get_longer_steps_and_none_is_lost(self):
        trace = Nettrace()
        shuffled = random.Random(7).sample(range(2000), 2000)
        for tid in range(1, 204):
            for time in shuffled:
                trace.sample(time, tid=tid)
            trace.flush()
        data = self.data(trace)
        self.assertEqual(data["steps"]["milliseconds"], 2)
        self.assertEqual(data["rows"][3:2004], [1000, 0, 2] + [1, 2] * 999)
        self.assertEqual(len(data["rows"]), 203 * 2004)

    def test_times_far_from_the_start(self):
        trace = Nettrace(frequency=1)
        trace.sample(-(10**6), MAIN.inside)
        trace.sample(2**61 // 10**6, MAIN.inside)
        steps = self.data(trace)["steps"]
        self.assertTrue(steps["first"] < 0 and 800 <= steps["count"] <= 2000, steps)


class Open(Case):
    def browser(self, script):
        path = Path(self.save(f"#!/bin/sh\n{script}\n".encode(), "my browser"))
        path.chmod(0o755)
        self.environment["BROWSER"] = str(path)

    def pages(self):
        return list(self.folder.glob("jitstack-*/*"))

    def test_the_browser_gets_the_page_that_convert_writes(self):
        self.browser('echo noise; cp "$1" "$TMPDIR/seen"')
        words = [self.save(profile()), "--thread", 102]
        done = self.jitstack("report", "--open", *words)
        self.assertEqual(done.out, self.jitstack("report", *words).out)
        (page,) = self.pages()
        self.assertEqual((done.err, page.parent.stat().st_mode & 0o777), (f"Opened {page}\n", 0o700))
        converted = self.jitstack("convert", *words, "--metric", "cpu", "--format", "html", "-o", "-").stdout
        self.assertEqual((self.folder / "seen").read_bytes(), converted)

    def test_a_browser_that_stays_open_is_not_waited_for(self):
        os.mkfifo(self.folder / "pipe")
        self.browser('read -r line < "$TMPDIR/pipe"')
        self.jitstack("report", "--open", profile())
        (self.folder / "pipe").write_text("close\n")

    def test_without_a_browser_the_page_is_kept_and_named(self):
        self.browser("exit 3")
        self.assertIn("ended with status 3", self.error("report", "--open", profile()))
        self.environment.update(BROWSER="", PATH=str(self.folder))
        error = self.error("report", "--open", profile())
        self.assertIn("cannot run xdg-open", error)
        self.assertEqual([str(page) in error for page in self.pages()].count(True), 1)

    def test_an_empty_profile_opens_nothing(self):
        self.browser('touch "$TMPDIR/seen"')
        self.assertRegex(self.error("report", "--open", Nettrace()), "nothing to write: .* samples")
        self.assertEqual([*self.folder.glob("jitstack-*"), *self.folder.glob("seen")], [])
