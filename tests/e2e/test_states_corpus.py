"""Thread states in real traces, held to their known answers and to the judge."""

import re
from collections import Counter

from harness import CORPUS, needs_corpus, needs_judge
from state_traces import MS, States


@needs_corpus
class Corpus(States):
    def test_ready_thread(self):
        trace = CORPUS / "faults" / "ready-thread.etl"
        service = self.threads(trace)[101]
        self.assertEqual((service["blocked_ns"], service["ready_ns"]), (100 * MS, 5 * MS))
        self.assertEqual(service["main_wait"]["chain"][0]["process"], "Db")

    def test_universal_switches(self):
        threads = self.threads(CORPUS / "faults" / "v6-two-processes.nettrace")
        self.assertEqual([threads[tid]["blocked_ns"] for tid in (100, 200)], [400 * MS] * 2)

    def test_the_last_to_exit_in_a_real_shutdown(self):
        timeline = self.timeline(CORPUS / "etl" / "kernel-shutdown.etl")
        self.assertEqual(timeline["last"]["name"], "MsMpEng")
        self.assertAlmostEqual(timeline["shutdown_from"], 29519.7, delta=0.1)

    def test_the_first_row_is_working_code(self):
        expected = {
            "bench/web.nettrace.xz": "TryCompleteSendTo",
            "bench/roslyn.nettrace.xz": "Array.Copy",
            "nettrace/macos.nettrace.zip": "FindByte",
        }
        for name, method in expected.items():
            out = self.jitstack("report", CORPUS / name, env={**self.environment, "COLUMNS": "100"}).out
            self.assertIn(method, out.split("Method\n")[1].splitlines()[0])
            self.assertLessEqual(max(map(len, out.splitlines())), 100)

    def time_off_the_processor(self, trace):
        totals = Counter()
        for metric in ("blocked", "ready"):
            for stack, ns in self.folded(trace, "--metric", metric).items():
                if re.search(r"\((9144|40356|48348)\)", stack[0]):
                    totals[int(re.search(r"\((\d+)", stack[1])[1])] += ns / MS
        return totals

    @needs_judge
    def test_each_thread_waits_as_long_as_in_perfview(self):
        trace = CORPUS / "etl" / "win11-no-rundown.etl"
        ours = self.time_off_the_processor(trace)
        theirs = Counter()
        for line in self.execute(["judge", "--thread-time", trace]).out.splitlines():
            stack, amount = line.rsplit(" ", 1)
            process, thread, *_, state = stack.split(";")
            if re.search(r"\((9144|40356|48348)\)", process) and re.match("BLOCKED|DISK|HARD|NETWORK", state):
                theirs[int(re.search(r"\((\d+)", thread)[1])] += float(amount)
        self.assertEqual(set(ours), set(theirs))
        trimmed, repaired = self.folder / "trimmed.etl", self.folder / "repaired.etl"
        self.jitstack("trim", trace, "-o", trimmed, *(f"--process={pid}" for pid in (9144, 40356, 48348)))
        self.jitstack("repair", trace, "-o", repaired)
        for totals in (ours, self.time_off_the_processor(trimmed), self.time_off_the_processor(repaired)):
            for tid, expected in theirs.items():
                self.assertAlmostEqual(totals[tid], expected, delta=expected / 100, msg=tid)
