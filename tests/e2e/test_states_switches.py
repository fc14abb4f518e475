"""Running, ready and blocked time from context switches: the metrics, `threads` and `timeline`."""

from struct import pack

from etl_builder import END, NAME_CREATED, NAME_DELETED, PID, TID, app_trace
from state_traces import (
    DB_PID,
    DB_TID,
    EXECUTIVE,
    FILE_READ,
    MAIN,
    MS,
    PREEMPTED,
    STOP,
    WORK,
    States,
    end_at,
    resume,
    with_methods,
)


class Switches(States):
    def waiting(self, version=2):
        """It runs 10 ms, is blocked for 30, ready for 5, runs 10, is preempted for 2 and runs 3."""
        trace = with_methods(app_trace())
        trace.process(0, pid=DB_PID, name="Db.exe")
        trace.thread(0, pid=DB_PID, tid=DB_TID)
        trace.switch(10, 0, TID, version=version)
        trace.switch(10, 0, DB_TID, cpu=1, version=version)
        for time in range(11, 21):
            trace.sample(time - 0.001 * (time == 20), WORK.inside, MAIN.inside)
        trace.switch(20, TID, 0, version=version)
        trace.ready(50, TID, cpu=1)
        trace.stack(50.01, 50, [0x77000], pid=DB_PID, tid=DB_TID, cpu=1)
        resume(trace, 55, STOP, MAIN, version=version)
        trace.switch(65, TID, 0, state=PREEMPTED, version=version)
        resume(trace, 67, WORK, MAIN, version=version)
        return end_at(trace, 70)

    def test_every_version_of_a_switch_gives_the_three_states(self):
        for version in range(1, 6):
            trace = self.waiting(version)
            self.assertEqual(self.costs("blocked", trace), {"Main;OnStop;[blocked: event, woken by Db]": 30})
            self.assertEqual(self.costs("ready", trace), {"Main;OnStop;[ready]": 5, "Main;Work;[ready]": 2})
            self.assertEqual(self.costs("cpu", trace, "--process", PID), {"Main;Work": 9.999, "": 13.001})
            self.assertEqual(sum(self.costs("wall", trace, "--process", PID).values()), 60)

    def test_a_range_of_time_cuts_a_wait_and_keeps_its_stack(self):
        costs = self.costs("blocked", self.waiting(), "--from", "25ms", "--to", "37ms")
        self.assertEqual(costs, {"Main;OnStop;[blocked: event, woken by Db]": 12})

    def test_a_trace_that_was_cut_to_a_range_has_no_states_beyond_it(self):
        def trim(name, *words):
            self.jitstack("trim", *words, "-o", self.folder / name)
            return self.folder / name

        def states(*words):
            return [
                self.threads(*words)[TID][f"{state}_ns"] / MS for state in ("running", "ready", "blocked")
            ]

        trace = end_at(self.waiting(), 5000)
        trace.thread(4999, END)
        early, late = trim("early.etl", trace, "--to", "40ms"), trim("late.etl", trace, "--from", "40ms")
        self.assertEqual(states(early), [10, 0, 20])
        self.assertEqual(states(trim("again.etl", early, "--from", "15ms", "--to", 1)), [5, 0, 20])
        self.assertEqual(states(early, late), states(trace))
        self.assertEqual(states(trim("both.etl", early, late), "--to", 1), states(trace, "--to", 1))

    def test_the_threads_of_the_runtime_are_idle_unless_a_finalizer_waits(self):
        trace = with_methods(app_trace())
        for tid, name in ((102, "Tiered Compilation Worker"), (103, "Finalizer"), (104, "Finalizer")):
            trace.thread(0, tid=tid)
            trace.kernel(1, 5, 72, pack("<II", PID, tid) + f".NET {name}\0".encode("utf-16-le"))
            trace.switch(10, tid, 0, cpu=tid - 100)
        trace.image(0, "C:\\coreclr.dll", 0x70000)
        trace.switch(110, 0, 103, cpu=3)
        trace.stack(110.01, 110, [0x70010], tid=103, cpu=3)
        resume(trace, 110, STOP, tid=104, cpu=4)
        threads = self.threads(end_at(trace, 111))
        self.assertEqual([threads[tid]["idle_ns"] / MS for tid in (102, 103, 104)], [101, 100, 0])

    def test_threads_that_never_ran_are_in_no_sum_of_the_report(self):
        trace = app_trace()
        trace.thread(0, tid=102)
        trace.switch(0, 0, TID)
        trace.switch(100, TID, 0)
        self.assertRegex(self.text("report", end_at(trace, 500)), "Other: +400 ms in waits without a stack")

    def test_a_module_without_names_is_none_of_your_methods(self):
        trace = with_methods(app_trace())
        trace.image(0, "C:\\Scanner.dll", 0x70000)
        trace.sample(1, FILE_READ.inside, WORK.inside)
        trace.sample(2, 0x70010)
        self.assertRegex(self.text("report", trace), r"they call: Shop.Program.Work\(int\) 50.0%\n")

    def test_every_export_has_the_states(self):
        for kind in ("speedscope", "chromium", "firefox", "html", "pprof", "sqlite"):
            output = self.folder / kind
            self.jitstack("convert", self.waiting(), "--metric", "wall", "--format", kind, "-o", output)
            if kind != "pprof":  # which is compressed
                self.assertIn(b"[blocked: event, woken by Db]", output.read_bytes(), kind)

    def test_a_filter_keeps_the_waking_process_out_of_exports_and_the_page(self):
        trace = self.waiting()
        trace.image(1, "C:\\Secret.dll", 0x70000, pid=DB_PID)
        self.assertEqual(
            self.costs("blocked", trace, "--process", PID),
            {"Main;OnStop;[blocked: event, woken by another process]": 30},
        )
        report, data = self.report_and_page(trace, "--process", PID)
        self.assertIn("of Db (200) in Secret!?", report)
        self.assertIn(b"Shop.Program.Work", data)
        self.assertNotRegex(data, rb"Secret|\bDb\b")

    def test_threads_at_an_instant(self):
        for at, state in (("15ms", "running"), ("30ms", "blocked"), ("52ms", "ready")):
            self.assertEqual(self.threads(self.waiting(), "--at", at)[TID]["doing"]["state"], state)
        link = self.threads(self.waiting(), "--at", "30ms", "--process", PID)[TID]["doing"]["chain"][0]
        self.assertEqual(
            [link[key] for key in ("process", "tid", "state", "ns")], ["Db", DB_TID, "running", 30 * MS]
        )
        self.assertIn("outside the trace", self.error("threads", self.waiting(), "--at", 5))

    def test_a_wait_that_never_ends_counts_to_the_end(self):
        trace = with_methods(app_trace())
        trace.switch(10, 0, TID)
        trace.switch(20, TID, 0)
        end_at(trace, 520)
        self.assertEqual(self.costs("blocked", trace), {"[blocked: event]": 500})
        self.assertTrue(self.threads(trace)[TID]["doing"]["unfinished"])

    def test_a_thread_that_never_runs_has_the_stack_of_its_rundown(self):
        trace = with_methods(app_trace())
        trace.thread(1, tid=102)
        trace.stack(1.01, 1, [STOP.inside, MAIN.inside], tid=102)
        trace.thread(0, tid=103)
        trace.switch(0, 0, TID)
        end_at(trace, 500)
        self.assertEqual(self.costs("blocked", trace), {"Main;OnStop;[blocked: unknown reason]": 499})
        self.assertEqual(self.threads(trace)[103]["blocked_ns"], 500 * MS)

    def test_a_wait_from_before_the_trace_is_told_but_not_counted(self):
        trace = with_methods(app_trace())
        trace.thread(0, tid=102)
        trace.switch(0, 0, 102, cpu=1)
        resume(trace, 400, STOP, MAIN)
        end_at(trace, 410)
        self.assertEqual(self.threads(trace)[TID]["blocked_ns"], 0)
        self.assertRegex(self.text("report", trace), r"400 ms  Shop.Program.OnStop.*since before the trace")

    def test_an_interrupt_is_no_waker(self):
        trace = with_methods(app_trace())
        trace.thread(0, tid=102)
        trace.switch(10, TID, 102)
        trace.ready(30, TID, by_interrupt=True)
        trace.stack(30.01, 30, [WORK.inside], tid=102)
        resume(trace, 31, STOP, cpu=1)
        self.assertEqual(self.threads(trace, "--at", "20ms")[TID]["doing"]["chain"], [])

    def test_disk_time_has_the_file_that_its_key_named_then(self):
        trace = with_methods(app_trace())
        trace.switch(1, 0, TID)
        for start, name in ((10, "first.db"), (40, "second.db")):
            trace.file_name(start - 1, NAME_CREATED, 0xF00, name)
            trace.switch(start, TID, 0, reason=EXECUTIVE)
            trace.disk_read(start + 20, 0xA0, 0xF00)
            resume(trace, start + 20, WORK)
            trace.file_name(start + 21, NAME_DELETED, 0xF00, name)
        trace.file_name(69, NAME_CREATED, 0xF00, "App.dll")
        trace.switch(71, TID, 0, reason=9)
        resume(trace, 78, MAIN)
        trace.hard_fault(78.1, 70.5, 0xF00)
        expected = {
            "Work;[blocked: disk, first.db]": 20,
            "Work;[blocked: disk, second.db]": 20,
            "Main;[blocked: hard fault, App.dll]": 7,
        }
        self.assertEqual(self.costs("blocked", trace), expected)

    def test_a_trace_without_a_state_says_so(self):
        trace = with_methods(app_trace())
        trace.sample(5, WORK.inside)
        self.assertEqual(self.costs("cpu", trace), {"Work": 1})
        for metric in ("ready", "blocked", "wall"):
            self.assertRegex(
                self.error("convert", trace, "--metric", metric, "-o", "-", "--format", "folded"),
                "context switches.*wpr-profile",
            )
        self.assertIsNone(self.threads(trace)[TID]["blocked_ns"])

    def test_without_samples_exports_show_wall_time(self):
        trace = app_trace()
        trace.switch(10, 0, TID)
        self.assertEqual(self.report(end_at(trace, 30))["metric"], "wall")
        self.assertEqual(self.report(self.waiting())["metric"], "samples")
