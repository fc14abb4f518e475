"""What `info` tells of the runtime's work, and of how processes began and ended."""

import json
from pathlib import Path
from struct import pack

from clr import Method, utf16
from cost_traces import CostTrace
from etl_builder import Etl
from harness import Case, driver, needs_runtimes
from recording import Recording, dotnet

MS = 10**6
SAMPLER, GC, GC_PREPARATION = 0, 1, 6
CONTAINERS = ("nettrace", "etl stack record")


def suspend(trace, time, reason=GC, **where):
    trace.event(time, 9, 1, pack("<IIH", reason, 0, 0), **where)


def restart(trace, time, **where):
    trace.event(time, 3, 1, bytes(2), **where)


def gc_start(trace, time, number, generation, version=1, **where):
    trace.event(time, 1, version, pack("<4IH", number, generation, 1, 0, 0) + bytes(8), **where)


def compile_start(trace, time, method, **where):
    trace.event(time, 145, 1, pack("<QQII", method.id, method.module, 0, 0) + method.names(), **where)


def collections(container):
    trace = CostTrace(container)
    restart(trace, 14, tid=102)  # of a background GC; a nettrace has it before its suspension
    suspend(trace, 10)
    gc_start(trace, 11, 1, 2)
    suspend(trace, 9, SAMPLER, tid=103)
    trace.event(10.4, 7, 1, bytes(2), tid=103)
    restart(trace, 10.5, tid=103)
    suspend(trace, 20)
    gc_start(trace, 21, 2, 0)
    gc_start(trace, 21.5, 2, 0, version=2)
    trace.event(27, 7, 1, bytes(2))  # the restart begins
    restart(trace, 35)
    suspend(trace, 40, GC_PREPARATION, tid=102)
    restart(trace, 42, tid=102)
    suspend(trace, 50)
    return trace


class Built(Case):
    def figures(self, trace, keys, *words):
        runtime = self.info(trace, *words)["runtime"]
        return [runtime[key] for key in keys.split()]

    def test_collections(self):
        keys = "gc_count gc_gen0_count gc_gen2_count gc_pause_ns gc_longest_pause_ns jit_ns exception_count"
        for container in CONTAINERS:
            trace = collections(container)
            self.assertEqual(self.figures(trace, keys), [2, 1, 1, 13 * MS, 7 * MS, None, None])
            self.assertEqual(
                self.figures(trace, keys, "--from", 0.012, "--to", 0.023)[:5], [1, 1, 0, 5 * MS, 3 * MS]
            )
            self.assertIn("paused 13.000 ms, longest 7.000 ms at 0.020 s", self.jitstack("info", trace).out)

    def test_processes_are_summed_up_apart(self):
        trace = collections("etl inline")
        suspend(trace, 22, pid=200, tid=201)
        restart(trace, 23, pid=200, tid=201)
        self.assertEqual(self.figures(trace, "gc_pause_ns"), [14 * MS])
        self.assertEqual(self.figures(trace, "gc_pause_ns", "--process", 100), [13 * MS])

    def test_no_pause_reaches_across_a_loss(self):
        trace = CostTrace()
        suspend(trace, 10)
        trace.trace.lose(2)
        restart(trace, 500)
        suspend(trace, 600)
        restart(trace, 601)
        self.assertEqual(self.figures(trace, "gc_pause_ns"), [MS])

    def test_more_pauses_than_are_held(self):
        trace = CostTrace()
        for batch in range(0, 40_000, 1000):
            for i in range(batch, batch + 1000):
                restart(trace, 2 * i + 2, tid=102)
            for i in range(batch, batch + 1000):
                suspend(trace, 2 * i + 1)
        self.assertEqual(self.figures(trace, "gc_pause_ns gc_longest_pause_ns"), [40_000 * MS, MS])

    def test_a_compilation_inside_another_counts_once(self):
        outer, inner, failed = (Method(name, 0x50000 + 0x1000 * i) for i, name in enumerate("ABC"))
        for container in CONTAINERS:
            trace = CostTrace(container)
            compile_start(trace, 5, failed)
            compile_start(trace, 10, outer)
            compile_start(trace, 12, inner)
            trace.trace.load(15, inner)
            trace.trace.load(20, outer)
            self.assertEqual(self.figures(trace, "jit_methods jit_ns gc_count"), [5, 10 * MS, None])

    def test_starvation_and_exceptions(self):
        keys = "pool_starvation_adjustments pool_blocking_adjustments exception_count last_exception"
        for container in CONTAINERS:
            trace = CostTrace(container)
            for time, reason in enumerate((3, 6, 8, 8), 1):
                trace.event(time, 55, 0, pack("<dIIH", 0, 4 + time, reason, 0))
            trace.throw(50, "Last", tid=102)
            trace.throw(40, "First")
            last = {"time": 0.05, "tid": 102, "type": "Last", "message": "message"}
            self.assertEqual(self.figures(trace, keys), [1, 2, 2, last])
            self.assertEqual(self.figures(trace, keys, "--thread", 101)[3]["type"], "First")

    def test_start_and_exit(self):
        trace = Etl()
        trace.process(0, pid=100)
        trace.process(10, opcode=1, pid=200)
        payload = trace.pointers(200 * 16) + pack("<IIII", 200, 4, 1, 0xC0000005) + trace.pointers(0)
        trace.kernel(30, 3, 2, payload + bytes(4) + b"App.exe\0" + utf16("App.exe"), version=3)
        lives = {
            process["pid"]: [process[key] for key in ("start", "exit", "exit_code", "ending")]
            for process in self.info(trace)["processes"]
        }
        self.assertEqual(lives, {100: [None] * 4, 200: [0.01, 0.03, 0xC0000005, "exited"]})


@needs_runtimes
class Recorded(Recording):
    def start_pauses(self, **variables):
        program = self.compile(Path(__file__).with_name("Pauses.cs"))
        target = self.spawn([dotnet("10"), program], env={**self.environment, **variables})
        self.tell(target, "")
        return target

    def stop(self, recorder):
        recorder.terminate()
        self.finish(recorder)
        return recorder.trace

    def test_pauses_agree_with_the_runtime(self):
        target = self.start_pauses()
        for profile in ("cpu", "gc-collect"):
            recorder = self.record("-p", target.pid, "--profile", profile)
            before, after = (map(int, self.tell(target, command).split()) for command in ("", "collect"))
            count, full, paused = (b - a for a, b in zip(before, after, strict=True))
            runtime = self.info(self.stop(recorder))["runtime"]
            self.assertEqual((runtime["gc_count"], runtime["gc_gen2_count"]), (count, full))
            self.assertAlmostEqual(runtime["gc_pause_ns"] / paused, 1, delta=0.15)
            self.assertEqual(bool(runtime["jit_ns"]), profile == "cpu")

    def test_contention_is_recorded_beside_samples_and_thread_names(self):
        target = self.start_pauses()
        for options, has_handle_waits in (("--profile", True), ("--clrevents", False)):
            recorder = self.record("-p", target.pid, options, "contention")
            self.tell(target, "wait")
            trace = self.stop(recorder)
            events = [json.loads(line) for line in self.jitstack("events", trace, "--json").out.splitlines()]
            kinds = {event["event"] for event in events}
            self.assertLessEqual({"Thread/Sample", "Contention/Start"}, kinds)
            self.assertEqual("WaitHandleWait/Start" in kinds, has_handle_waits)
            waiters = {event["tid"] for event in events if event["event"] == "Contention/Start"}
            questions = [word for tid in waiters for word in (target.pid, tid, 0)]
            self.assertIn("Order queue\n", self.execute([driver("name_lookup"), trace, *questions]).out)

    def test_a_silent_process_dies_when_it_is_killed(self):
        target = self.start_pauses()
        recorder = self.record("-p", target.pid, "--profile", "none")
        clock = self.record("-p", target.pid, "--profile", "none", "--duration", 1)
        self.finish(clock)
        target.kill()
        self.finish(recorder)
        (process,) = self.info(recorder.trace)["processes"]
        self.assertEqual(process["ending"], "died")
        self.assertGreater(process["exit"], 0.5)
