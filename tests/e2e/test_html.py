"""The HTML page, driven in Chromium and Firefox; its file; and report --open."""

import json
import os
import random
import re
from collections import Counter
from pathlib import Path

import page_harness
from etl_builder import app_trace
from harness import CORPUS, DEMO, Case, driver, needs_corpus, needs_runtimes, recorded
from nettrace_builder import Nettrace
from page_flame_cases import FlameCases
from page_harness import data_of
from page_story_cases import StoryCases
from page_traces import MAIN, costs, profile, shutdown, two_processes
from test_lines_live import ThrowsCase
from waiting_traces import switched


class Firefox(FlameCases, StoryCases, page_harness.InFirefox):
    pass


class Chromium(FlameCases, StoryCases, ThrowsCase, page_harness.InChromium):
    def assert_every_metric_agrees(self, trace, *words):
        for metric in self.metrics():
            self.switch_to(metric)
            if not self.text("#selected").startswith(("about", "0")):
                self.assert_agrees_with_report(trace, "--metric", metric, *words)

    def test_the_demo_agrees_with_report(self):
        self.open(DEMO)
        self.assert_every_metric_agrees(DEMO)

    @needs_corpus
    def test_real_traces_agree_with_report(self):
        others = (CORPUS / "nettrace" / f"{name}.nettrace" for name in ("alloc", "contention", "exceptions"))
        for trace in (CORPUS / "etl/shutdown-capture-dcstop.etl.xz", *recorded("deep-net10"), *others):
            self.open(trace)
            self.assert_every_metric_agrees(trace)
            self.type_into("#to", "0.5")
            self.assert_every_metric_agrees(trace, "--to", 0.5)

    @needs_corpus
    def test_an_etl_s_findings_agree_with_report_and_with_their_evidence(self):
        trace = CORPUS / "etl/win11-no-rundown.etl"
        self.open(trace)
        (cause,) = re.findall(r"Unnamed: +(.*: no rundown)", self.jitstack("report", trace).out)
        self.assertIn(cause, self.text("#advice summary"))
        (idle,) = (line for line in self.texts("#found p") if line.startswith("Idle"))
        whole, left_out = map(float, re.findall(r"([\d.]+) s", idle))
        self.click("#found a", "Idle")
        self.assertAlmostEqual(float(self.text("#selected").split()[0]), whole - left_out, delta=0.11)

    @needs_corpus
    def test_a_real_shutdown_without_stacks_has_a_page(self):
        trace = CORPUS / "etl/kernel-shutdown.etl"
        self.open(trace)
        self.assert_findings_are_those_of_report(trace)
        self.assertEqual(self.texts("#lane-labels button")[:2], ["MsMpEng (5648)", "SearchIndexer (4212)"])
        self.assertIn("Nothing happens before 29519.6", self.text("#advice"))

    @needs_runtimes
    def test_source_lines_cost_what_annotate_says(self):
        trace, _ = self.record(self.build("-debug:portable"))
        self.open(trace, "--lines", "--metric", "exceptions")
        self.assert_agrees_with_report(trace, "--metric", "exceptions")
        name = next(name for *_, name in self.rows("#methods") if "!Throws." in name)
        self.each("#methods td.name", f"e.title === {json.dumps(name)} && e.click()")
        rows = self.each(
            ".source tbody tr", "[e.cells[1].title, e.cells[2].textContent, e.cells[3].textContent]"
        )
        source = self.source.read_text().splitlines()
        self.assertEqual(
            [text.strip() for *_, text in rows], [source[int(line) - 1].strip() for _, line, _ in rows]
        )
        annotated = json.loads(
            self.jitstack("annotate", trace, "--metric", "exceptions", "--method", name, "--json").out
        )
        totals = Counter()
        for version in annotated["methods"][0]["versions"]:
            for line in version["lines"]:
                totals[line["line"]] += line["total"]
        totals.pop(None, None)
        self.assertTrue(totals)
        self.assertEqual({int(line): int(cost.split()[0]) for cost, line, _ in rows if cost}, totals)
        self.click("#split")
        self.assert_agrees_with_report(trace, "--metric", "exceptions", "--lines")
        self.source.write_text("changed")
        self.open(trace, "--lines", "--metric", "exceptions")
        self.each("#methods td.name", f"e.title === {json.dumps(name)} && e.click()")
        self.assertEqual(set(self.texts(".source td.code")), {""})
        self.assertIn("not the one that was compiled", self.text("#sources"))

    def test_it_follows_the_system_into_the_dark(self):
        self.open_samples(profile())
        light = self.colour_at(0.3, 1)
        self.browser.prefer("dark")
        self.browser.wait_until("document.documentElement.dataset.theme === 'dark'")
        self.assertLess(sum(self.colour_at(0.3, 1)), sum(light))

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
            self.assertNotRegex(json.dumps(data), "Work" if "--from" in words else "Process App|Work")

    def test_the_findings_name_no_process_that_a_filter_left_out(self):
        trace = self.save(switched())
        self.assertRegex(self.jitstack("report", trace, "--thread", 201).out, r"GC: +App \(100\)")
        self.assertNotIn("App (100)", json.dumps(self.data(trace, "--thread", 201)))

    def test_each_allocation_can_fail(self):
        words = [self.folder / "out.html", self.folder, self.save(switched())]
        self.assertRegex(self.execute([driver("failing_allocations"), *words]).out, r"^\d{3,} runs\n$")

    def test_a_longer_trace_gets_longer_steps(self):
        for milliseconds, step in [(0, 1), (1999, 1), (2000, 2), (4000, 5), (86_400_000, 50_000)]:
            trace = Nettrace()
            trace.sample(0, MAIN.inside)
            trace.sample(milliseconds, MAIN.inside)
            steps = self.data(trace)["steps"]
            self.assertEqual(
                (steps["milliseconds"], steps["first"], steps["count"]), (step, 0, milliseconds // step + 1)
            )

    def test_many_samples_get_longer_steps_and_none_is_lost(self):
        trace = Nettrace()
        shuffled = random.Random(7).sample(range(2000), 2000)
        for tid in range(1, 204):
            for time in shuffled:
                trace.sample(time, tid=tid)
            trace.flush()
        data = self.data(trace)
        step = int(data["steps"]["milliseconds"])
        self.assertIn(step, (2, 5))
        rows = data["metrics"][-1]["rows"]
        self.assertEqual((rows[3:7], len(rows)), ([1, -2000 // step, 0, step], 203 * 7))

    def test_a_busy_thread_has_a_bounded_lane_that_adds_up(self):
        trace = app_trace()
        for time in range(10_000):
            trace.switch(time, 0, 101)
            trace.switch(time + 0.25, 101, 0)
        trace.switch(15_000, 0, 101)
        (lane,) = self.data(trace)["story"]["threadLanes"]
        segments = [lane["segments"][at : at + 7] for at in range(0, len(lane["segments"]), 7)]
        self.assertLessEqual(len(segments), 4001)
        running = sum(length * percent * 10 for _, length, percent, *_ in segments)
        self.assertAlmostEqual(running / lane["running"], 1, delta=0.02)
        self.assertIn([5_000_750, 0, 0, 100, 0], [segment[1:6] for segment in segments])

    def test_stacks_that_a_filter_drops_are_in_no_lane(self):
        self.assertIn("Store!?", json.dumps(self.data(shutdown())["names"]))
        self.assertNotIn("Store", json.dumps(self.data(shutdown(), "--exclude", "Store")["names"]))

    def test_options_that_cannot_be_met_are_refused(self):
        trace, page = self.save(profile()), self.folder / "out.html"
        base = self.save(profile(), "base.html")
        for words, status, message in [
            (["--metric", "exceptions"], 1, "nothing to write: the trace has no exception"),
            (["--focus", "nowhere"], 1, "nothing to write"),
            (["--diff", self.save(costs())], 1, "no metric in common"),
            (["--diff", trace, "--base-from", 5, "--base-to", 4], 2, "about the base"),
            (["--diff", trace, "--format", "folded"], 2, "--diff needs the format html"),
            (["--scale", "none"], 2, "--scale needs --diff"),
            (["--lines", "--source-map", "src"], 2, "FROM=TO"),
        ]:
            self.assertIn(message, self.jitstack("convert", trace, *words, "-o", page, status=status).err)
            self.assertFalse(page.exists())
        self.assertIn("input", self.error("convert", trace, "--diff", base, "-o", base, "--force"))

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
        converted = self.jitstack("convert", *words, "--format", "html", "-o", "-").stdout
        self.assertEqual((self.folder / "seen").read_bytes(), converted)

    def test_a_comparison_opens_too(self):
        self.browser("true")
        words = [self.save(profile()), "--diff", self.save(profile(7))]
        self.assertEqual(self.jitstack("report", "--open", *words).out, self.jitstack("report", *words).out)
        converted = self.jitstack("convert", *words, "--format", "html", "-o", "-").stdout
        self.assertEqual(self.pages()[0].read_bytes(), converted)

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
