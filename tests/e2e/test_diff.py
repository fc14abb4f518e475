"""report --diff."""

import json

from cost_traces import MAIN, REST, WORK, CostTrace
from harness import Case, method_of


def sampled(work, rest, seconds=1, container="nettrace"):
    """Work's samples are in the first tenth of a second, and Rest's in the second."""
    built = CostTrace(container)
    for start, method, count in ((1, WORK, work), (101, REST, rest)):
        for i in range(count):
            built.trace.sample(start + i, method.inside, MAIN.inside)
    built.trace.event(seconds * 1000)
    return built


class Diff(Case):
    def diff(self, *words):
        return json.loads(self.jitstack("report", "--json", *words).out)

    def changes(self, *words):
        diff = self.diff(*words)
        return [(method_of(m["name"]).split(".")[-1], m["change"]) for m in diff["gained"] + diff["lost"]]

    def test_a_longer_trace_of_the_same_work_has_not_changed(self):
        for scale in ("total", "seconds"):
            self.assertEqual(
                self.changes(sampled(7, 21, 7), "--diff", sampled(3, 9, 3), "--scale", scale), []
            )

    def test_scales(self):
        words = (sampled(60, 20, 2), "--diff", sampled(10, 10))
        self.assertEqual(self.changes(*words), [("Work", 20), ("Rest", -20)])
        self.assertEqual(self.changes(*words, "--scale", "seconds"), [("Work", 40)])
        self.assertEqual(self.changes(*words, "--scale", "none"), [("Work", 50), ("Rest", 10)])
        self.assertEqual(
            self.changes(*words, "--scale", "none", "--inclusive", "-n", 2), [("Main", 60), ("Work", 50)]
        )
        gained = self.diff(*words)["gained"][0]
        self.assertEqual((gained["base"], gained["now"], gained["percent"]), (10, 60, 25))
        self.assertRegex(
            self.jitstack("report", *words).out,
            r"Gained\n +10 +50\.0% +60 +75\.0% +\+20 +\+25\.0% +Shop.Program.Work.*\n"
            r"\n.*Lost\n.* -20 +-25\.0%",
        )

    def test_methods_that_only_one_side_has(self):
        self.assertEqual(self.changes(sampled(5, 0), "--diff", sampled(0, 5)), [("Work", 5), ("Rest", -5)])

    def test_filters_apply_to_both_unless_the_base_has_its_own(self):
        words = (sampled(8, 3), "--diff", sampled(2, 9), "--scale", "none", "--to", 0.1)
        self.assertEqual(self.changes(*words), [("Work", 6)])
        self.assertEqual(self.changes(*words, "--base-from", 0.1), [("Work", 8), ("Rest", -9)])
        self.assertAlmostEqual(
            self.diff(*words, "--base-from", 0.1, "--scale", "seconds")["factor"], 1 / 9, 5
        )
        self.assertIn("about the base", self.error("report", *words, "--base-process", "Absent"))
        self.assertIn(
            "in the base: the filters match nothing", self.error("report", *words, "--base-thread", 7)
        )

    def test_unlike_sampling_is_noted(self):
        self.assertEqual(self.diff(sampled(1, 1), "--diff", sampled(1, 2))["notes"], [])
        (note,) = self.diff(sampled(1, 1), "--diff", sampled(1, 2, container="etl inline"))["notes"]
        self.assertIn("CPU time", note)

    def test_strict_covers_the_base(self):
        base = sampled(1, 1)
        base.trace.closed = False
        self.jitstack("report", sampled(1, 1), "--diff", base, "--strict", status=3)

    def test_wrong_usage(self):
        trace = sampled(1, 1)
        for words in (
            ["--scale", "none"],
            ["--base-to", 1],
            ["--diff", trace, "--scale", "x"],
            ["--diff", trace, "--callers", "Main"],
        ):
            self.error("report", trace, *words, status=2)
