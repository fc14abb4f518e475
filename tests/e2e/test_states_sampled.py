"""Running and blocked time as estimated from the runtime's samples and wait events."""

from struct import pack

from clr import JITTED, RUNTIME, Method
from nettrace_builder import SAMPLER, Nettrace
from state_traces import (
    FILE_READ,
    MAIN,
    MONITOR_ENTER,
    POOL_WAIT,
    STOP,
    THREAD_SLEEP,
    WORK,
    States,
    with_methods,
)


class RuntimeSampler(States):
    def sampled(self, stacks, rounds=100):
        """stacks: {thread: its frames, or a function of the round that gives them}. A round takes 2 ms."""
        trace = with_methods(Nettrace())
        for number in range(rounds):
            for tid, frames in stacks.items():
                addresses = [
                    getattr(f, "inside", f) for f in (frames(number) if callable(frames) else frames)
                ]
                trace.event(10 + 2 * number, SAMPLER, 0, 0, pack("<I", 1), addresses, tid=tid)
        return trace

    def lock(self, trace, time, tid, owner, method):
        payload = bytes(3) + pack("<QQQ", 0x100 + owner, 0x200, owner)
        trace.clr(time, RUNTIME, 81, 2, payload, tid=tid, stack=[MONITOR_ENTER.inside, method.inside])

    def test_known_calls_block_and_samples_are_weighed_by_time(self):
        trace = self.sampled({101: [WORK, MAIN], 102: [THREAD_SLEEP, STOP], 103: [POOL_WAIT]})
        self.assertEqual(self.costs("cpu", trace), {"Main;Work": 200})
        self.assertEqual(
            self.costs("blocked", trace),
            {"OnStop;Sleep;[blocked: sleep]": 200, "WaitForSignal;[blocked: idle]": 200},
        )
        report = self.text("report", trace)
        self.assertRegex(
            report, r"(?s)estimated.*safepoints.*Method\n[^\n]*Work.*Waits\n[^\n]*OnStop.*Idle: +200 ms in 1 "
        )
        self.assertNotIn("WaitForSignal", report)

    def test_a_stack_that_stands_still_in_native_code_is_blocked(self):
        trace = self.sampled({101: [FILE_READ, STOP], 102: lambda number: [FILE_READ, WORK][number % 2 :]})
        self.assertEqual(self.costs("blocked", trace), {"OnStop;Read;[blocked: I/O]": 200})
        self.assertEqual(self.costs("cpu", trace), {"Work;Read": 100, "Work": 100})

    def test_an_unnamed_leaf_goes_by_its_caller_in_the_report(self):
        trace = self.sampled({101: lambda number: [0x99000 + number, WORK, MAIN]})
        self.assertRegex(self.text("report", trace), r"100.0% +\[unnamed code called by Program.Work\]")
        self.assertEqual(self.costs("cpu", trace), {"Main;Work;?!?": 200})

    def test_the_page_shows_the_waits_if_nothing_runs(self):
        self.assertIn(b"[blocked: sleep]", self.report_and_page(self.sampled({101: [THREAD_SLEEP, STOP]}))[1])

    def test_the_holder_of_a_lock(self):
        stacks = {101: lambda number: [MONITOR_ENTER, STOP][number == 0 :], 102: [WORK, MAIN]}
        self.assertIn("--profile contention", self.text("report", self.sampled(stacks)))
        trace = self.sampled(stacks)
        self.lock(trace, 9, 101, 102, STOP)
        report = self.text("report", trace)
        self.assertRegex(
            report,
            r"OnStop\(int\): waiting for a lock.*\n +held by thread 102, which was running in \S+Work",
        )
        self.assertNotIn("eadlock", report)

    def test_a_cycle_is_a_deadlock(self):
        trace = self.sampled({101: [MONITOR_ENTER, STOP], 102: [MONITOR_ENTER, WORK]})
        self.lock(trace, 8, 101, 102, STOP)
        self.lock(trace, 9, 102, 101, WORK)
        for command in ("report", "threads", "timeline"):
            self.assertEqual(self.text(command, trace).count("Deadlock:"), 1, command)
        self.assertTrue(self.threads(trace)[101]["doing"]["deadlock"])
        self.assertEqual(self.text("report", trace).count("a deadlock"), 1)

    def test_no_recording_can_tell_who_holds_a_lock_that_is_waited_for_throughout(self):
        report = self.text("report", self.sampled({101: [MONITOR_ENTER, STOP]}))
        self.assertRegex(report, "(?s)no thread was running.*its holder is not known")
        self.assertNotIn("--profile contention", report)

    def test_one_sample_on_the_slow_way_into_a_lock_is_no_wait(self):
        trace = self.sampled(
            {
                101: lambda number: [MONITOR_ENTER, WORK][number % 2 :],
                102: lambda number: [MONITOR_ENTER, STOP][number % 4 // 2 :],
            }
        )
        self.assertEqual(self.costs("blocked", trace), {"OnStop;Enter_Slowpath;[blocked: lock]": 100})

    def test_a_late_sample_or_the_type_of_the_first_does_not_cut_a_wait(self):
        trace = with_methods(Nettrace())
        for number in range(50):
            time, kind = 10 + 10 * number, pack("<I", 1 if number else 2)
            trace.event(time, SAMPLER, 0, 0, kind, [WORK.inside], tid=101)
            trace.event(
                time + number % 2 * 5, SAMPLER, 0, 0, kind, [THREAD_SLEEP.inside, STOP.inside], tid=102
            )
        self.assertRegex(self.text("report", trace), r"505 ms .*sleeping.*, throughout the trace")

    def test_my_code_does_not_call_the_time_of_callees_unoptimized(self):
        quick = Method("Quick", 0x60000, flags=JITTED | 3 << 7)
        trace = self.sampled({101: lambda number: [FILE_READ, quick][number % 4 // 3 :]})
        trace.load(0, quick)
        self.assertIn("25.0% of the CPU time is in unoptimized code", self.text("report", trace))
        self.assertNotIn("unoptimized", self.text("report", trace, "--my-code"))

    def test_a_hang_after_short_waits_lasts_to_the_end(self):
        trace = self.sampled({101: lambda number: [THREAD_SLEEP, STOP][number in (2, 4) :]})
        self.assertRegex(self.text("report", trace), "196 ms .*sleeping.*, to the end of the trace")

    def test_work_of_other_code_does_not_hide_your_methods(self):
        trace = self.sampled(
            {101: lambda number: [FILE_READ, WORK] if number % 10 == 0 else [0x99000 + number]}
        )
        self.assertIn("they call: Shop.Program.Work(int) 10.0%", self.text("report", trace))

    def test_earlier_waits_leave_out_the_present_one(self):
        trace = self.sampled({101: lambda number: [THREAD_SLEEP, STOP][60 <= number < 80 :]})
        self.assertRegex(self.text("threads", trace), r"for 40.0 ms\n +earlier, 120 ms sleeping")

    def test_a_stack_without_names_that_stands_still_is_not_said_to_be_native(self):
        report = self.text("report", self.sampled({101: [0x99000, 0x98000]}))
        self.assertIn("200 ms  standing still in unnamed code (a wait or a busy loop)", report)

    def test_filters_of_stacks_narrow_the_waits_too(self):
        trace = self.sampled({101: [WORK, MAIN], 102: [THREAD_SLEEP, STOP], 103: [THREAD_SLEEP, WORK]})
        report = self.text("report", trace, "--focus", "Work")
        self.assertIn("Work(int): sleeping", report)
        self.assertNotIn("OnStop", report)

    def test_a_trace_of_only_collections_has_a_report(self):
        trace = Nettrace()
        trace.clr(10, RUNTIME, 9, 1, pack("<IIH", 1, 0, 0))
        trace.clr(11, RUNTIME, 1, 1, pack("<4IH", 1, 2, 1, 0, 0))
        trace.clr(40, RUNTIME, 3, 1, bytes(2))
        report = self.text("report", trace)
        self.assertRegex(report, r"GC: +1 collection \(1 of generation 2\) paused it for 30.0 ms")
        self.assertNotIn("Nothing to show", report)
