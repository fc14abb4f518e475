"""Tests of the page's flame graph and tables, for any browser."""

from clr import JITTED, Method
from nettrace_builder import Nettrace
from page_harness import own_name
from page_traces import IDLE, LEAF, MAIN, WORK, many_methods, method_of, profile, two_processes

TIER_0, TIER_1 = JITTED | 3 << 7, JITTED | 4 << 7


class FlameCases:
    def cursor(self):
        return own_name(self.text("#cursor").split("% ")[1])

    def test_a_click_zooms(self):
        self.open_samples(profile())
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
        self.open_samples(trace)
        box = self.browser.bounds("#graph")
        for kind, rise in (("Pressed", 4), ("Moved", 104), ("Released", 104)):
            self.browser.mouse(kind, box["right"] - 4, box["bottom"] - rise)
        self.assertAlmostEqual(self.browser.bounds("#graph")["height"], box["height"] - 100, delta=2)
        self.each("#graph", "e.scrollTop = e.scrollHeight")
        x, _ = self.in_graph(0.5, 0)
        self.assertEqual(
            self.tooltip((x, self.browser.bounds("#graph")["bottom"] - 9))[0], "Program.Leaf(int)"
        )

    def test_keys_move_zoom_and_invert(self):
        self.open_samples(profile())
        visited = []
        for key in ("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"):
            self.browser.press(key)
            visited.append(self.cursor())
        self.assertEqual(visited, ["Main", "Work", "Idle", "Leaf", "Leaf", "Idle"])
        self.browser.press("Enter")
        self.assertEqual(self.frame_at(0.01, 2), "Idle")
        self.browser.press("Backspace")
        self.assertEqual((self.cursor(), self.frame_at(0.01, 2)), ("Main", "Work"))
        self.browser.press("Escape", "i")
        self.assertEqual([self.frame_at(x, 1) for x in (0.49, 0.51, 0.81)], ["Leaf", "Idle", "Work"])
        self.assertEqual([self.frame_at(x, 2) for x in (0.39, 0.41)], ["Work", "Main"])
        self.browser.press("m", "ArrowDown", "Enter")
        self.assertEqual(self.text("#method-title"), "Program.Idle(int)")

    def test_search_counts_a_stack_once_and_fades_the_rest(self):
        self.open_samples(profile())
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
        self.open_samples(profile())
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
        self.open_samples(profile())
        self.assertEqual(self.listed(), ["Leaf", "Idle", "Work", "Main"])
        for column, order in [
            ("total", ["Main", "Work", "Leaf", "Idle"]),
            ("name", ["Idle", "Leaf", "Main", "Work"]),
            ("name", ["Work", "Main", "Leaf", "Idle"]),
        ]:
            self.click(f"[data-order={column}] button")
            self.assertEqual(self.listed(), order)
        self.click("#methods tbody tr")
        (work,) = self.report(profile(), "--method", "Work")["methods"]
        for side in ("callers", "callees"):
            self.assertCountEqual(self.rows(f"#{side}"), [(m["total"], m["name"]) for m in work[side]])

    def test_pickers_and_samples_without_a_stack(self):
        trace = self.save(two_processes())
        self.open_samples(trace)
        self.assert_agrees_with_report(trace)
        self.assertEqual(self.tooltip(self.in_graph(0.9, 1))[0], "Process Other (200)")
        self.assertEqual([self.frame_at(0.7, depth) for depth in (2, 3)], ["[sampled address only]", "Leaf"])
        self.pick("#thread", "Thread (201)")
        self.assert_agrees_with_report(trace, "--thread", 201)
        self.pick("#process", "App")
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
        self.open_samples(trace)
        self.assertEqual(self.texts("#legend li"), ["your code 90.0%", "unnamed 10.0%"])
        self.browser.press("c")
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
        self.browser.press("t")
        self.assertLess(sum(self.colour_at(0.3, 1)), sum(light))
        self.click("#theme")
        self.assertEqual(self.colour_at(0.3, 1), light)

    def test_the_legend_counts_a_stack_once_for_the_code_that_it_was_in(self):
        cold, hot = Method("Main", 0x10000, flags=TIER_0), Method("Work", 0x20000, flags=TIER_1)
        trace = Nettrace()
        for time in range(9):
            trace.sample(time, hot.inside, cold.inside, cold.inside)
        trace.sample(9, cold.inside)
        trace.rundown(10, [cold, hot])
        self.open_samples(trace, fragment="#colour=tier")
        self.assertEqual(self.texts("#legend li"), ["tier 1 90.0%", "tier 0 10.0%"])

    def test_the_shares_in_the_pickers_are_those_of_the_range(self):
        self.open_samples(profile())
        self.assertEqual(
            self.each("#thread option", "e.text")[1:], ["Thread (101) – 70.0%", "Thread (102) – 30.0%"]
        )
        self.type_into("#from", "6")
        self.assertEqual(
            self.each("#thread option", "e.text")[1:], ["Thread (102) – 75.0%", "Thread (101) – 25.0%"]
        )

    def test_tables_follow_the_zoom_which_outlasts_inverting_and_picking(self):
        self.open_samples(two_processes())
        self.browser.click(*self.in_graph(0.1, 4))
        self.assertEqual(self.cursor(), "Work")
        zoomed = self.rows("#methods")
        self.assertCountEqual(self.listed(), ["Work", "Main", "clr!?"])
        for change, depth in [
            (lambda: self.click("#inverted"), 1),
            (lambda: self.pick("#process", "App"), 1),
            (lambda: self.click("#inverted"), 3),
            (lambda: self.pick("#process", "All"), 4),
        ]:
            change()
            self.assertEqual((self.frame_at(0.99, depth), self.rows("#methods")), ("Work", zoomed))
        self.click("#unzoom")
        self.browser.press("i")
        self.browser.click(*self.in_graph(0.1, 1))
        self.browser.press("i")
        self.assertEqual((self.frame_at(0.99, 4), self.rows("#methods")), ("Work", zoomed))

    def test_focus_exclude_and_my_code_are_those_of_report(self):
        sort = method_of("System.Array", "Sort", 0x90000, module=0x8000)
        trace = Nettrace()
        trace.module(0)
        trace.module(0, module=0x8000, path="/dotnet/System.Private.CoreLib.dll")
        for method in (MAIN, WORK, LEAF, IDLE, sort):
            trace.load(0, method)
        stacks = [(sort, WORK, MAIN), (LEAF, sort, WORK, MAIN), (sort,), (IDLE, MAIN), (sort, IDLE, MAIN), ()]
        for time, stack in enumerate(stacks, 1):
            trace.sample(time, *(method.inside for method in stack))
        path = self.save(trace)
        self.open_samples(path)
        self.type_into("#search", "array.sort")
        self.click("#focus")
        self.assert_agrees_with_report(path, "--focus", "array.sort")
        self.click("#methods td.name", "Program.Leaf")
        self.click("#exclude-method")
        self.assertEqual(self.texts(".chip"), ["Only array.sort", "Without Program.Leaf"])
        self.assert_agrees_with_report(path, "--focus", "array.sort", "--exclude", "Leaf")
        self.click(".chip", "Only")
        self.click("#mine")
        self.assert_agrees_with_report(path, "--my-code", "--exclude", "Leaf")

    def test_long_tables_start_at_the_top_and_enter_finds_a_frame_too_narrow_to_draw(self):
        self.open_samples(many_methods(70))
        for change in (
            lambda: self.click("[data-order=total] button"),
            lambda: self.type_into("#to", "0.06"),
        ):
            self.assertGreater(self.each("#method-list", "(e.scrollTop = 500, e.scrollTop)")[0], 0)
            change()
            self.assertEqual(self.each("#method-list", "e.scrollTop"), [0])
        self.click("#whole")
        self.click("#methods td.name", "Program.Main")
        self.assertGreater(self.each("#details", "(e.scrollTop = 500, e.scrollTop)")[0], 0)
        self.click("#callees td.name", "Program.M20(")
        self.assertEqual(self.each("#details", "e.scrollTop"), [0])
        self.type_into("#search", "Leaf")
        self.assertEqual((self.cursor(), self.frame_at(0.5, 3)), ("Leaf", "Leaf"))
        self.type_into("#search", "M3(")  # which is outside that zoom
        self.assertEqual(self.cursor(), "M3")

    def test_escape_and_m_work_in_tables_and_pickers(self):
        self.open_samples(profile())
        for place in ("#methods tbody tr", "#callers tbody tr", "#thread", "#from", "#mine"):
            self.browser.click(*self.in_graph(0.7, 2))
            self.assertEqual(self.listed(), ["Idle", "Main"])
            self.each(place, "e.focus()")
            self.browser.press("m")
            self.assertEqual(
                self.each("#methods tbody tr", "e === document.activeElement"), [True, False], place
            )
            self.each(place, "e.focus()")
            self.browser.press("Escape")
            self.assertEqual(len(self.listed()), 4, place)

    def test_a_full_name_is_copied(self):
        self.open_samples(profile())
        self.click("#methods td.name", "Program.Work")
        self.click("#copy")
        self.browser.wait_until("document.querySelector('#copy').textContent === 'Copied'")
        self.click("#search")
        self.browser.paste()
        self.browser.wait_until("document.querySelector('#search').value")
        self.assertEqual(self.each("#search", "e.value"), ["App!Shop.Program.Work(int32)"])

    def test_names_can_be_told_apart_and_read_in_a_small_window(self):
        execute = "System.Threading.IThreadPoolWorkItem.Execute"
        types = [("Shop.Reader", execute), ("Shop.Writer", execute), ("A.Job", "Run"), ("B.Job", "Run")]
        methods = [method_of(*names, 0x10000 * i) for i, names in enumerate(types, 1)]
        trace = Nettrace()
        for time, method in enumerate(methods):
            trace.sample(time, method.inside)
        trace.rundown(5, methods)
        self.open_samples(trace, fragment="#findings=0")
        wide = [
            "Reader.IThreadPoolWorkItem.Execute",
            "Writer.IThreadPoolWorkItem.Execute",
            "A.Job.Run",
            "B.Job.Run",
        ]
        self.assertCountEqual(self.labels_drawn()[1:], wide)
        self.resize(800, 600)
        self.click("#methods td.name")
        self.assertCountEqual(self.labels_drawn()[1:], ["Reader…Execute", "Writer…Execute", *wide[2:]])
        room = "e.firstElementChild.getBoundingClientRect().left <= e.getBoundingClientRect().right"
        self.assertEqual(self.each("#methods td.name", room), [True] * 4)
        self.assertEqual(self.each("html", "[e.scrollWidth, e.scrollHeight]"), [[800, 600]])

    def test_a_comparison_has_the_changes_of_report(self):
        now, base = self.save(profile(0)), self.save(profile(13))
        for words in ([], ["--scale", "none"], ["--scale", "seconds"]):
            self.open(now, "--diff", base, *words)
            for column, inclusive in enumerate(([], ["--inclusive"])):
                report = self.report(now, "--diff", base, *words, *inclusive)
                changes = {row[2]: row[column] for row in self.rows("#methods") if row[column]}
                self.assertEqual(changes, {m["name"]: m["change"] for m in report["gained"] + report["lost"]})
        self.assertEqual([self.frame_at(x, 2) for x in (0.1, 0.7, 0.95)], ["Work", "Idle", "Leaf"])
        red, _, blue, _ = zip(self.colour_at(0.1, 2), self.colour_at(0.7, 2))
        self.assertTrue(red[0] > blue[0] and red[1] < blue[1], (red, blue))
        self.click("#found a", "Program.Idle")
        self.assertRegex(self.text("#method"), r"^Self 4\.1 → 0 samples, −65\.0%")
        self.click("#compare")
        self.assert_agrees_with_report(now)
