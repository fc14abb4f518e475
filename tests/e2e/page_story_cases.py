"""Tests of the page's metrics, findings, lanes and address, for any browser."""

import json
import os
import re
from urllib.parse import quote

from clr import Method
from etl_builder import app_trace
from harness import DEMO, ROOT
from nettrace_builder import Nettrace
from page_harness import data_of
from page_traces import MAIN, costs, profile, shutdown
from task_traces import checkout
from waiting_traces import sampled, switched


def words_of(text):
    """Without the layout of a terminal."""
    return re.sub(r"[\s`:]", "", text)


class StoryCases:
    def test_every_metric_is_in_one_file_and_has_the_totals_of_report(self):
        seen = set()
        for trace in map(self.save, (switched(), sampled(has_clocks=True), checkout(), costs())):
            self.open(trace)
            for metric in self.metrics():
                self.switch_to(metric)
                self.assert_agrees_with_report(trace, "--metric", metric)
                seen.add(metric)
        self.assertEqual(
            " ".join(sorted(seen)), "allocations awaits blocked contention cpu exceptions ready samples wall"
        )

    def test_a_range_cuts_waits_as_report_does_or_says_that_it_is_approximate(self):
        exact = set()
        for source, trace in enumerate(map(self.save, (switched(), sampled(), sampled(has_clocks=True)))):
            self.open(trace, fragment="#lanes=0&from=0.255&to=0.777")
            for metric in self.metrics():
                self.switch_to(metric)
                if self.text("#selected").startswith("about"):
                    self.assertEqual({text[0] for text in self.texts("#methods td.cost")} - {"≈"}, set())
                else:
                    self.assert_agrees_with_report(trace, "--metric", metric, "--from", 0.255, "--to", 0.777)
                    exact.add((source, metric))
        self.assertLessEqual({(0, "blocked"), (0, "ready"), (1, "cpu"), (1, "wall")}, exact)
        self.assertNotIn((2, "cpu"), exact)

    def test_running_time_without_samples_is_spread_over_its_run(self):
        trace = app_trace()
        trace.switch(100, 0, 101)
        trace.switch(900, 101, 0)
        self.open(trace, "--metric", "cpu", fragment="#from=0.3&to=0.5")
        self.assertEqual(self.text("#selected"), "about 200 ms, 25.0% of all")

    def assert_findings_are_those_of_report(self, trace):
        self.environment["COLUMNS"] = "1000"
        report, timeline = (self.jitstack(command, trace).out for command in ("report", "timeline"))
        lines = self.texts("#verdict p, #found > :not(.method, .muted, h2:has(+ .method))")
        for line in lines:
            self.assertIn(words_of(line), words_of(report + timeline))
        _, table, *rest = report.split("\n\n")
        findings = [paragraph for paragraph in rest if not re.match(r"~|[\d.]+% ", paragraph)]
        self.assertTrue(findings, report)
        self.assertIn(words_of("".join(findings)), words_of("".join(lines)))
        hottest = self.each("#found .method", "e.children[0].textContent + e.children[1].textContent")
        listed = re.findall(r"^ +([\d.]+ \w+) +([\d.]+%)", table, re.MULTILINE)
        self.assertEqual([cost.replace("µ", "u") for cost in hottest], ["".join(cost) for cost in listed])

    def test_it_opens_with_the_findings_of_report(self):
        for trace in (DEMO, *map(self.save, (switched(), sampled(), checkout(), shutdown()))):
            self.open(trace)
            self.assert_findings_are_those_of_report(trace)
            self.assertEqual(
                self.each(".finding b:not(:empty, :has(a), .method b, #verdict b)", "e.textContent"), []
            )

    def test_a_finding_leads_to_its_evidence(self):
        self.open(checkout())
        self.click("#found a", "Cart.Refund")
        self.assertEqual(self.each("#tabs [aria-current=true]", "e.dataset.metric"), ["awaits"])
        self.assertIn("Refund", self.text("#method-name"))
        self.resize(800, 600)
        self.open(sampled())
        self.assertEqual(self.texts("#chain button"), [])
        self.click("#found a", "Deadlock")
        self.assertRegex(self.texts("#chain li")[2], r"held by Thread \(10[23]\): a deadlock")
        self.assertEqual(self.texts("#found a"), [])
        self.browser.travel(-1)
        self.assertIn("Deadlock", self.texts("#found a"))

    def test_working_code_leads_to_the_cost_that_it_shows(self):
        self.open(ROOT / "demo/slow.nettrace.xz")
        hottest = data_of(self.page.read_text())["story"]["hotMethods"]
        self.assertLessEqual({"isActivity", "share"}, {key for hot in hottest for key in hot})
        for index, hot in enumerate(hottest):
            self.browser.evaluate(f"document.querySelectorAll('#found .method a')[{index}].click()")
            is_part = "isActivity" in hot or "share" in hot
            (chosen,) = self.texts("#method-name")
            own = [own for own, _, name in self.rows("#methods") if is_part or name == chosen]
            self.assertEqual(sum(own), hot["self"], hot["text"])

    def test_a_process_without_a_name_is_called_a_process(self):
        self.open(sampled())
        self.assertRegex(self.text("#process"), r"^Process \? \(\d+\)")

    def test_a_comparison_of_nothing_has_no_change(self):
        self.open(profile(), "--diff", profile(7), fragment="#focus=nowhere")
        self.assertIn("0 → 0 samples, 0.0%", self.text("#cursor"))

    def test_a_click_on_a_wait_shows_its_stack_and_leads_to_the_thread_that_ended_it(self):
        self.open(shutdown())
        self.browser.press("Escape")
        self.assertEqual(self.texts("#chain li"), [])
        self.assertEqual(
            [self.lane_colour("101", at) for at in (0.5, 2.9, 3.2)], ["running", "blocked", "ready"]
        )
        self.browser.click(*self.in_lane("101", 2))
        waiting, waking = self.texts("#chain li")
        self.assertRegex(
            waiting, r"Thread \(101\) of App .* in Shop.Program.Work\(int\) for 1.90 s, from 1.1 s to 3 s"
        )
        self.assertRegex(waking, r"woken by Thread \(201\) of Db .* the disk \(.*orders.db\) .* for 1.70 s")
        self.assertEqual(
            self.each("#wait-stack li", "e.firstChild.data"), ["Program.Work(int)", "Program.Main(int)"]
        )
        self.click("#chain button", "woken by")
        self.assertEqual(self.texts("#lane-labels [aria-current=true]"), ["201"])
        self.assertEqual(self.texts("#wait-stack li"), ["Store!?", "Store!?"])
        self.browser.press("Backspace")
        self.assertEqual(self.texts("#lane-labels [aria-current=true]"), ["101"])
        self.browser.press("Enter")
        self.click("#chain .bar button", "Flame graph")
        self.assertRegex(self.rows("#methods")[0][2], r"\[blocked: disk, .*orders.db\]")

    def test_a_shutdown_opens_with_the_exits_that_took_longest(self):
        trace = self.save(shutdown(quick_exits=30))
        self.open(trace)
        labels = self.texts("#lane-labels button")
        self.assertEqual(labels[:4], ["App (100)", "101", "Db (200)", "201"])
        self.assertEqual(labels[-2:], ["21 quicker exits", "Service (300)"])
        self.assertEqual([self.lane_colour("App", at) for at in (2, 3.2)], ["life", "held"])
        self.assertIn(
            "exited at 3.011 s, 1.93 s after the previous exit", self.tooltip(self.in_lane("Db", 2))[1]
        )
        self.click("#lane-labels button", "21 quicker")
        exits = json.loads(self.jitstack("timeline", trace, "--json").out)["processes"]
        self.assertEqual(
            self.texts("#lane-labels .process"), [f"{p['name']} ({p['pid']})" for p in reversed(exits)]
        )
        self.browser.drag(*self.in_lane("App", 1), self.in_lane("App", 2)[0])
        self.assertEqual([round(end, 1) for end in self.each("#from, #to", "e.valueAsNumber")], [1, 2])

    def test_lanes_show_gc_pauses(self):
        self.open(switched(), fragment="#lanes=1")
        self.assertEqual([self.lane_colour("App", at) for at in (0.1, 1)], ["pause", "life"])
        self.assertIn("A GC pause of 190 ms", self.tooltip(self.in_lane("101", 0.1)))

    def shown(self):
        figures = "#selected, #cursor, #methods tr, #method, .chip, #wait li, #tabs [aria-current=true]"
        controls = self.each("main :is(input, select)", "e.checkVisibility() && [e.value, e.checked]")
        return controls, self.texts(figures)

    def test_reload_back_forward_and_a_link_keep_the_view(self):
        self.open(shutdown())
        views = [self.shown()]
        for change in [
            lambda: self.click("#chain button", "woken by"),
            lambda: self.switch_to("wall"),
            lambda: self.pick("#process", "App"),
            lambda: self.type_into("#from", "0.4"),
            lambda: self.browser.click(*self.in_graph(0.1, 1)),
            lambda: self.click("#busy"),
            lambda: self.click("#inverted"),
        ]:
            change()
            views.append(self.shown())
            self.assertNotEqual(views[-1], views[-2])
        self.browser.load(None)
        self.assertEqual(self.shown(), views[-1])
        for direction, expected in ((-1, views[-2::-1]), (1, views[1:])):
            for view in expected:
                self.browser.travel(direction)
                self.assertEqual(self.shown(), view)
        fragment = self.browser.evaluate("location.hash")
        self.page = self.page.rename(self.folder / "sent.html")
        self.browser.open(self.page, fragment)
        self.assertEqual(self.shown(), views[-1])

    def test_an_address_is_only_text_and_what_does_not_fit_is_ignored(self):
        markup = "<img src=x onerror=alert(1)>"
        numbers = "".join(
            f"&{key}=99999" for key in ("process", "thread", "zoom", "method", "wait", "link", "lane")
        )
        nonsense = "&metric=__proto__&colour=constructor&order=x&from=5&to=NaN%&mine=2&leaves=-1.1e9"
        trace = self.save(profile())
        self.open_samples(
            trace, fragment=f"#exclude={quote(markup)}&search={quote(markup)}{numbers}{nonsense}"
        )
        self.assertEqual((self.texts(".chip"), self.each("img", "1")), ([f"Without {markup}"], []))
        self.type_into("#search", "Program")
        self.assert_agrees_with_report(trace, "--from", 5)

    def test_exceptions_name_their_own_helpers(self):
        self.open(costs(), "--metric", "exceptions")
        self.assertIn("100.0% was in the runtime's throw helpers", self.text("#about"))
        self.assertNotIn("PollGC", self.text("main") + self.text("#findings"))

    def test_a_count_of_millions_keeps_its_percentage(self):
        self.open_samples(profile())
        page = self.page.read_text()
        data = data_of(page)
        data["metrics"][-1]["rows"][5] = data["metrics"][-1]["total"] = 1_234_567_890
        self.page = self.folder / "millions.html"
        self.page.write_text(
            re.sub(r'(?s)(?<=id="profile">).*?(?=</script>)', lambda _: json.dumps(data), page, count=1)
        )
        self.browser.open(self.page)
        self.assertRegex(self.text("#methods td.cost"), r"^1,234,567,89\d99.9%$")
        self.assertEqual(set(self.each("#methods td.cost", "e.scrollWidth <= e.clientWidth")), {True})

    def assert_verdict_is_that_of_report(self, trace):
        report = " ".join(self.jitstack("report", trace, "--metric", "samples").out.replace("`", "").split())
        lines = self.each("#verdict p", "e.firstChild.textContent + ': ' + e.lastChild.textContent")
        self.assertGreaterEqual(len(lines), 3)
        for line in [*lines, f"Health: {self.text('#badge')}"]:
            self.assertIn(line, report)
        return report

    def test_a_damaged_trace_opens_with_advice(self):
        trace = Nettrace()
        trace.sample(1, MAIN.inside)
        trace.closed = False
        path = self.save(trace)
        self.open_samples(path)
        report = self.assert_verdict_is_that_of_report(path)
        self.assertEqual(self.each("#badge", "e.className"), ["bad"])
        self.assertIn(self.text("#advice[open] li").split(". ", 1)[1], report)
        self.assertIn("jitstack collect", self.texts("#advice code"))
        self.assertNotIn("`", self.text("#findings"))
        self.assertIn(self.report(path)["warnings"][0], self.text("#advice"))

    def test_rundown_and_loss_are_marked(self):
        trace = Nettrace()
        for time in range(0, 4001, 10):
            trace.lose(5 * (time == 1010))
            trace.sample(time, MAIN.inside)
            if time == 3000:
                trace.rundown(time, [MAIN])
        self.open_samples(trace)
        self.assertEqual(self.each("#timeline", "e.ariaLabel"), ["Cost over time, Rundown, Loss"])
        marked = [self.tooltip(self.in_timeline(seconds))[2] for seconds in (1.005, 2, 3)]
        self.assertEqual([re.match(r"\w*", line)[0] for line in marked], ["Loss", "", "Rundown"])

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
        self.open_samples(self.save(trace, os.fsdecode(b'<img src=x>\n\xe2".etl')))
        self.assertEqual(self.rows("#methods")[0], (2, 2, shown))
        self.browser.click(*self.in_graph(0.1, 2))
        self.assertIn(shown, self.tooltip(self.in_graph(0.2, 2)))
        self.assertEqual(self.rows("#callers"), [(1, shown)])
        self.assertIn("<img src=x>\\x0a\\x1b (200)", self.text("#process"))
        self.assertEqual(self.text("#title"), '<img src=x>\\x0a\ufffd".etl')
        self.type_into("#search", "</script>")
        self.assertEqual(self.text("#matches"), "1 method, 66.7%")
        self.browser.press("Escape", "l")
        self.assertIn("<img src=x>\\x0a\\x1b (200)", self.texts("#lane-labels button"))
        self.assertIn("<img src=x onerror=alert(2)>", self.text("#found"))
        self.assertEqual(self.each("script, img", "e.type"), ["application/json", "module"])
