"""The runtime's sampler, together with the time that the system counts for each thread."""

import json
import random
import re
import unittest
from struct import pack

import timed
from clr import Method, utf16
from harness import Case, needs_judge, needs_runtimes, samples_with
from nettrace_builder import SAMPLER, TID, Nettrace
from recording import dotnet, needs_root
from tools import DOTNET_TRACE
from waiting_traces import MAIN, OUTSIDE_MANAGED_CODE, WORK, with_methods

CORE = 0x8000
OTHER = Method("Other", 0x50000)
READ, SLEEP = Method("Read", 0x60000, module=CORE), Method("Sleep", 0x70000, module=CORE)
READ.type, SLEEP.type = "Interop+Sys", "System.Threading.Thread"
LEAVES = {"w": WORK, "o": OTHER, "s": SLEEP, "r": READ}
NATIVE_TID = 900


def trace_of(*intervals, start=0, has_ready=True):
    """An interval is 100 ms: ({thread: its ten leaves}, {thread: (running, ready)} or None if unmeasured)."""
    trace = with_methods(Nettrace())
    trace.module(0, module=CORE, path="/dotnet/System.Private.CoreLib.dll")
    for method in (OTHER, READ, SLEEP):
        trace.load(0, method)
    trace.event(0, "Jitstack", 5, payload=pack("<Q", NATIVE_TID) + utf16("Encoder"))
    for index, (leaves, times) in enumerate(intervals):
        time = start + 100 * index
        for step in range(10):
            for tid, letters in leaves.items():
                if letters[step] in LEAVES:
                    stack = [LEAVES[letters[step]].inside, MAIN.inside]
                    trace.event(time + 10 * step, SAMPLER, 0, 0, OUTSIDE_MANAGED_CODE, stack, tid=tid)
        if times is not None:
            trace.thread_times(time + 100, 100, times, has_ready)
    return trace


def alone(letters, running=0, ready=0):
    return {TID: letters}, {TID: (running, ready)} if running or ready else {}


class WithThreads(Case):
    def threads(self, *words):
        listed = json.loads(self.jitstack("threads", "--json", *words).out)["threads"]
        return {thread["tid"]: thread for thread in listed}


class Built(WithThreads):
    def leaves(self, metric, *words):
        """Milliseconds by the stack below Main."""
        return {
            ";".join(re.sub(r".*\.(\w+)\(.*", r"\1", frame) for frame in stack[3:]): round(ns / 1e6, 3)
            for stack, ns in self.folded(*words, "--metric", metric).items()
        }

    def totals(self, *words):
        keys = ("running_ns", "ready_ns", "blocked_ns")
        return {
            tid: tuple(round(thread[key] / 1e6, 3) for key in keys)
            for tid, thread in self.threads(*words).items()
        }

    def test_a_preempted_thread_is_ready_and_its_naps_get_no_cpu_time(self):
        trace = trace_of(*[alone("wwwwwwooss", 40, 45)] * 3)
        self.assertEqual(self.leaves("cpu", trace), {"Work": 90, "Other": 30})
        self.assertEqual(
            self.leaves("ready", trace), {"Work;[ready]": 90, "Other;[ready]": 30, "Sleep;[ready]": 15}
        )
        self.assertEqual(self.leaves("blocked", trace), {"Sleep;[blocked: sleep]": 45})
        self.assertEqual(sum(self.leaves("wall", trace).values()), 300)
        self.assertIn("measured for each thread; its spread", self.jitstack("report", trace).out)

    def test_a_native_call_waits_or_works_as_the_clock_says(self):
        self.assertEqual(self.leaves("cpu", trace_of(alone("wwwwwrrrrr", 51))), {"Work": 50, "Read": 1})
        self.assertEqual(self.leaves("cpu", trace_of(alone("wwwwwrrrrr", 90))), {"Work": 45, "Read": 45})
        self.assertEqual(self.leaves("cpu", trace_of(alone("rrrrrrrrrr", 100))), {"Read": 100})

    def test_an_unknown_wait_is_learnt(self):
        trace = trace_of(alone("oooooooooo"), alone("oooooooooo"), alone("wwwwwooooo", 50))
        self.assertEqual(self.leaves("cpu", trace), {"Work": 50})
        self.assertEqual(self.leaves("blocked", trace), {"Other;[blocked: a native call]": 250})

    def test_work_that_is_seldom_sampled_gets_its_time(self):
        trace = trace_of(*[alone("ssssssssss", 2)] * 2, alone("sssswsssss", 2), *[alone("ssssssssss", 2)] * 2)
        self.assertEqual(self.leaves("cpu", trace), {"Work": 10})

    def test_a_pause_amid_work_is_no_wait_of_the_method(self):
        trace = trace_of(alone("wwwwwwwwww", 70))
        self.assertEqual(self.leaves("blocked", trace), {"Work;[blocked: paused]": 30})
        report = self.jitstack("report", trace).out
        self.assertNotIn("Waits", report)
        self.assertIn("Paused:   30.0 ms", report)

    def test_ready_time_that_is_counted_late_is_kept(self):
        trace = trace_of(alone("wwwwwwwwww", 10), alone("wwwwwwwwww", 20, 170))
        self.assertEqual(self.totals(trace), {TID: (30, 170, 0)})

    def test_a_long_wait_stays_one(self):
        trace = trace_of(alone("wwwwwsssss", 50), *[alone("ssssssssss")] * 50)
        doing = self.threads(trace)[TID]["doing"]
        self.assertEqual((doing["from"], doing["to"], doing["unfinished"]), (0.05, 5.1, True))

    def test_a_thread_that_is_not_sampled_shows_by_its_name(self):
        times = [{NATIVE_TID: (30, 5)}, {}, {NATIVE_TID: (60, 0)}]
        trace = trace_of(*(({TID: "s" * 10}, each) for each in times))
        self.assertEqual(
            {stack[-1]: ns for stack, ns in self.folded(trace, "--metric", "cpu").items()},
            {"[native code: Encoder]": 90 * 10**6},
        )
        self.assertEqual(self.totals(trace), {TID: (0, 0, 300), NATIVE_TID: (90, 5, 100)})
        self.assertNotIn("without a stack", self.jitstack("report", trace).out)
        self.assertEqual(list(self.totals(trace, "--thread", TID)), [TID])
        self.assertEqual(self.totals(trace, "--from", 0.2)[NATIVE_TID], (60, 0, 0))

    def test_time_that_was_not_measured_is_estimated_and_said_to_be(self):
        killed = trace_of(alone("wwwwwwwwww", 50, 50), ({TID: "wwwwwsssss"}, None))
        self.assertEqual(self.totals(killed), {TID: (100, 50, 50)})
        self.assertIn("measured for each thread but for 50%", self.jitstack("report", killed).out)
        short_lived = trace_of(({TID: "s" * 10, 102: "..www....."}, {}), alone("s" * 10))
        self.assertEqual(self.totals(short_lived)[102], (30, 0, 0))

    def test_a_trace_without_clocks_is_estimated(self):
        trace = trace_of(({TID: "wwwwwwwwss"}, None))
        self.assertEqual(self.leaves("cpu", trace), {"Work": 80})
        self.assertIn("estimated from stacks", self.jitstack("report", trace).out)

    def test_windows_does_not_tell_ready_time(self):
        trace = trace_of(*[alone("wwwwwwwwss", 20)] * 3, has_ready=False)
        self.assertEqual(self.leaves("cpu", trace), {"Work": 60})
        self.assertIsNone(self.threads(trace)[TID]["ready_ns"])
        self.assertIn("ready times", self.jitstack("report", trace, "--metric", "ready").out)

    def test_each_total_is_the_measured_one(self):
        for seed in range(20):
            pick = random.Random(seed)
            intervals = []
            for _ in range(pick.randrange(1, 40)):
                running = pick.choice([0, 1, pick.randrange(101)])
                ready = pick.choice([0, pick.randrange(101 - running)])
                intervals.append(
                    alone("".join(pick.choices(pick.choice(["wosr", "s", "ws"]), k=10)), running, ready)
                )
            running, ready = (sum(times.get(TID, (0, 0))[i] for _, times in intervals) for i in (0, 1))
            expected = (running, ready, 100 * len(intervals) - running - ready)
            self.assertEqual(self.totals(trace_of(*intervals)), {TID: expected}, seed)

    def test_impossible_times_stay_within_the_trace(self):
        trace = trace_of(alone("wwwwwsssss", 10**13, 10**13))
        trace.thread_times(100, 50, {TID: (1, 1)})
        trace.event(100, "Jitstack", 7, payload=b"\xff" * 30)
        self.assertEqual(self.totals(trace), {TID: (100, 0, 0)})

    def rewritten(self, command, *words):
        self.saved += 1
        path = self.folder / f"rewritten{self.saved}.nettrace"
        self.jitstack(command, *words, "-o", path)
        return path

    def test_trim_merge_and_repair_keep_the_times(self):
        busy = ({TID: "w" * 10, 102: "o" * 10}, {TID: (60, 40), 102: (20, 80), NATIVE_TID: (100, 0)})
        trace = self.save(trace_of(*[busy] * 4))
        whole = {TID: (240, 160, 0), 102: (80, 320, 0), NATIVE_TID: (400, 0, 0)}
        self.assertEqual(self.totals(self.rewritten("repair", trace)), whole)
        early, late = (self.rewritten("trim", trace, option, 0.15) for option in ("--to", "--from"))
        self.assertEqual(self.totals(early), {TID: (90, 60, 0), 102: (30, 120, 0), NATIVE_TID: (150, 0, 0)})
        self.assertEqual(self.totals(late), {TID: (150, 100, 0), 102: (50, 200, 0), NATIVE_TID: (250, 0, 0)})
        self.assertEqual(self.totals(late, early), whole)
        self.assertEqual(self.totals(self.rewritten("merge", late, early)), whole)
        self.assertEqual(self.totals(self.rewritten("trim", trace, "--thread", 102)), {102: whole[102]})


@needs_runtimes
class Recorded(timed.TimedRecording, WithThreads):
    def record_work(self, target, *words, seconds=2):
        recorder = self.record("--sampler", "runtime", *(words or ("-p", target.pid)))
        self.await_snapshot(recorder)
        return recorder, self.work(target, seconds)

    def assert_near_truth(self, trace, truth):
        measured = timed.by_part(self.folded(trace, "--metric", "cpu"))
        shares = timed.shares(measured)
        for part, share in truth.shares.items():
            self.assertAlmostEqual(shares[part], share, delta=12, msg=(part, shares, truth.shares))
        self.assertLess(shares["sleepers"], 4)

    def assert_main_thread_ran(self, thread, truth):
        self.assertAlmostEqual(thread["running_ns"] / sum(truth.cpu.values()), 1, delta=0.05)

    def test_each_part_gets_its_share(self):
        for version in ("8", "10"):
            with self.subTest(version):
                target = self.start(version)
                recorder, truth = self.record_work(target, seconds=5)
                recorder.terminate()
                self.finish(recorder)
                self.assert_near_truth(recorder.trace, truth)
                self.assert_main_thread_ran(self.threads(recorder.trace)[target.pid], truth)
                leaves = {stack[-1] for stack in self.folded(recorder.trace, "--metric", "cpu")}
                self.assertIn("[native code: .NET EventPipe]", leaves)

    def await_times(self, trace, tid, truth):
        """Until a reading shows the thread at rest. Time after the last reading is only estimated."""

        def has_all():
            listed = self.jitstack("events", trace, "--event", "Jitstack:ThreadTimes").out
            ran = sum(map(int, re.findall(rf"OSThreadID={tid} RunningNs=(\d+)", listed)))
            return ran >= sum(truth.cpu.values()) and f"OSThreadID={tid} " not in listed.splitlines()[-1]

        self.eventually(has_all, pause=0.3)

    def test_the_times_survive_a_kill(self):
        target = self.start()
        recorder, truth = self.record_work(target, seconds=1)
        self.await_times(recorder.trace, target.pid, truth)
        recorder.kill()
        target.kill()
        recorder.wait()
        self.assert_main_thread_ran(self.threads(recorder.trace)[target.pid], truth)

    @needs_root
    def test_other_process_and_time_namespaces(self):
        wrapper = ["unshare", "-pfT", "--monotonic", "1000", "--kill-child", "--mount-proc"]
        if self.execute([*wrapper, "true"], status=(0, 1)).returncode != 0:
            raise unittest.SkipTest("the kernel has no time namespaces")
        target = self.start(wrapper=wrapper)
        recorder, truth = self.record_work(target, "-n", self.program.stem, seconds=1)
        recorder.terminate()
        self.finish(recorder)
        self.assertIn("measured for each thread", self.jitstack("report", recorder.trace).out)
        self.assert_main_thread_ran(self.threads(recorder.trace)[1], truth)

    @needs_judge
    def test_other_tools_read_a_launched_program(self):
        recorder = self.record("--sampler", "runtime", "--", dotnet("10"), self.program, 0.3)
        self.finish(recorder)
        self.assertIn("measured for each thread", self.jitstack("report", recorder.trace).out)
        ours = samples_with(self.folded(recorder.trace), "Timed.TightLoop")
        self.assertGreater(ours, 0)
        self.assertEqual(samples_with(self.judge_folded(recorder.trace), "Timed.TightLoop"), ours)
        self.assertIn(
            "TightLoop", self.execute([*DOTNET_TRACE, "report", recorder.trace, "topN", "-n", 20]).out
        )
