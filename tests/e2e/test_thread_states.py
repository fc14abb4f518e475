"""Running, ready and blocked time: the metrics, `threads`, `timeline`, and the findings of `report`."""

import json
import os
import random
import re
import signal
import subprocess
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from struct import pack
from time import monotonic

from clr import JITTED, RUNTIME, Method
from etl_builder import END, KERNEL, NAME_CREATED, NAME_DELETED, PID, START, TID, Etl, app_trace
from harness import CORPUS, Case, needs_corpus, needs_judge
from nettrace_builder import SAMPLER, Nettrace
from recording import Recording, dotnet

MS = 10**6
SLEEP, QUEUE, OTHER_PROCESS, EXECUTIVE = 4, 15, 17, 0  # the kernel's reasons for a wait
PREEMPTED = 1
MAIN, WORK, STOP = Method("Main", 0x10000), Method("Work", 0x20000), Method("OnStop", 0x30000)
DB_PID, DB_TID = 200, 201


def framework(type_name, name, start):
    method = Method(name, start, module=0x8000)
    method.type = type_name
    return method


THREAD_SLEEP = framework("System.Threading.Thread", "Sleep", 0x50000)
MONITOR_ENTER = framework("System.Threading.Monitor", "Enter_Slowpath", 0x51000)
POOL_WAIT = framework("System.Threading.LowLevelLifoSemaphore", "WaitForSignal", 0x52000)
FILE_READ = framework("Interop+Sys", "Read", 0x53000)


def with_methods(trace):
    trace.module(0)
    trace.module(0, module=0x8000, path="/dotnet/System.Private.CoreLib.dll")
    for method in (MAIN, WORK, STOP, THREAD_SLEEP, MONITOR_ENTER, POOL_WAIT, FILE_READ):
        trace.load(0, method)
    return trace


def resume(trace, time, *methods, pid=PID, tid=TID, cpu=0, **options):
    trace.switch(time, 0, tid, cpu, **options)
    trace.stack(
        time + 0.01, time, [method.inside for method in methods] or [KERNEL + 8], pid=pid, tid=tid, cpu=cpu
    )


def end_at(trace, time):
    trace.event(time)
    trace.duration = time
    return trace


class States(Case):
    def costs(self, metric, *words):
        """Milliseconds by stack, with methods by their own names."""
        short = Counter()
        for stack, ns in self.folded(*words, "--metric", metric).items():
            short[";".join(re.sub(r".*[.](\w+)\(.*", r"\1", frame) for frame in stack[2:])] += ns / MS
        return {stack: round(ms, 3) for stack, ms in short.items()}

    def threads(self, *words):
        listed = json.loads(self.jitstack("threads", "--json", *words).out)["threads"]
        return {thread["tid"]: thread for thread in listed}

    def timeline(self, *words):
        return json.loads(self.jitstack("timeline", "--json", *words).out)

    def report_and_page(self, *words):
        self.environment["BROWSER"] = "true"
        report = self.text("report", "--open", *words)
        return report, next(self.folder.glob("*/profile.html")).read_bytes()

    def text(self, *words):
        """On one line for each sentence."""
        return self.jitstack(*words, env={**self.environment, "COLUMNS": "1000"}).out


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


class Schedule:
    """A machine that is simulated one millisecond at a time, and counts each thread's states as it goes.
    A thread changes its state at most twice in an instant, and processors do not keep the order of those."""

    def __init__(self, seed, loss):
        self.random, self.loss = random.Random(seed), loss
        self.trace = Etl()
        self.processors = [0] * self.random.randint(1, 4)
        self.pids, self.states = {}, {}  # of the threads that are alive, by id
        self.ends, self.truth = {}, {}
        for pid in (100, 200):
            self.trace.process(0, pid=pid)
        for self.time in range(1, 300):
            self.changes = Counter()
            for _ in range(self.random.choice((0, 1, 1, 6))):
                self.random.choice(
                    (self.start, self.wake, self.wake, self.switch, self.switch, self.switch)
                )()
            for tid, state in self.states.items():
                self.truth.setdefault((self.pids[tid], tid), Counter())[state] += MS
        end_at(self.trace, 300)

    def any_that_is(self, state):
        tids = [tid for tid in self.states if self.states[tid] == state and self.changes[tid] < 2]
        return self.random.choice(tids) if tids else 0

    def change(self, tid, state):
        self.states[tid] = state
        self.changes[tid] += 1

    def is_recorded(self):
        is_lost = self.random.random() < self.loss
        self.trace.events_lost += is_lost
        return not is_lost

    def start(self):
        tid = self.random.randrange(4, 36, 4)
        if tid not in self.states and self.ends.get(tid) != self.time:
            self.pids[tid] = self.random.choice((100, 200))
            self.change(tid, "blocked")
            self.trace.thread(self.time, START, self.pids[tid], tid)

    def wake(self):
        tid = self.any_that_is("blocked")
        if tid:
            self.change(tid, "ready")
            if self.is_recorded():
                self.trace.ready(self.time, tid, self.random.randrange(len(self.processors)))

    def switch(self):
        cpu = self.random.randrange(len(self.processors))
        old, new = self.processors[cpu], self.any_that_is("ready")
        fate = self.random.choice(("blocked", "blocked", "ready", "ready", "ended"))
        if old and self.changes[old] == 2:
            return
        if old and fate == "ended":
            self.trace.kernel(
                self.time, 5, END, pack("<II", self.pids[old], old) + bytes(64), version=3, cpu=cpu
            )
            self.ends[old] = self.time
            del self.states[old]
        elif old:
            self.change(old, fate)
        if new:
            self.change(new, "running")
        self.processors[cpu] = new
        if (old or new) and self.is_recorded():
            self.trace.switch(
                self.time, old, new, cpu, state={"blocked": 5, "ready": PREEMPTED, "ended": 4}[fate]
            )


class Schedules(States):
    maxDiff = 2000

    def measured(self, trace):
        listed = json.loads(self.jitstack("threads", "--json", trace).out)["threads"]
        return {
            (t["pid"], t["tid"]): +Counter({s: t[f"{s}_ns"] for s in ("running", "ready", "blocked")})
            for t in listed
        }

    def test_each_state_is_what_a_simulation_counts(self):
        for seed in range(60):
            schedule = Schedule(seed, loss=0)
            self.assertEqual(self.measured(schedule.trace), schedule.truth, seed)

    def test_the_states_add_up_to_each_life_whatever_is_lost(self):
        for seed in range(60):
            schedule = Schedule(seed, loss=0.15)
            lives = {thread: states.total() for thread, states in schedule.truth.items()}
            self.assertEqual(
                {thread: states.total() for thread, states in self.measured(schedule.trace).items()},
                lives,
                seed,
            )
            self.assertEqual(
                self.report(schedule.trace, "--metric", "wall")["total"], sum(lives.values()), seed
            )


class Shutdown(States):
    def shutdown(self):
        """A service's OnStop waits for a database, which waits for the disk. There is no final rundown."""
        trace = Etl()
        for pid, name in ((PID, "Orders"), (DB_PID, "Db"), (300, "A"), (304, "B"), (308, "C"), (312, "Kept")):
            trace.process(0, pid=pid, name=f"{name}.exe")
        trace.thread(0)
        trace.thread(0, tid=102)
        trace.thread(0, pid=DB_PID, tid=DB_TID)
        trace.file_name(1, NAME_CREATED, 0xF00, "orders.mdf")
        trace.rundown(1, [MAIN, WORK, STOP], start=True)
        trace.switch(5, 102, 0, cpu=2, reason=QUEUE)
        for number, pid in enumerate((300, 304, 308)):
            trace.process(60_000 + 100 * number, END, pid=pid, name="ABC"[number] + ".exe")
        trace.switch(60_000, 0, TID)
        trace.switch(60_000, 0, DB_TID, cpu=1)
        trace.switch(60_010, TID, 0, reason=OTHER_PROCESS)
        for start in range(60_020, 80_000, 20):
            trace.switch(start, DB_TID, 0, cpu=1, reason=EXECUTIVE)
            trace.disk_read(start + 19, 0xA0, 0xF00, tid=DB_TID)
            resume(trace, start + 19, pid=DB_PID, tid=DB_TID, cpu=1)
        trace.ready(80_000, TID, cpu=1)
        trace.stack(80_000.01, 80_000, [KERNEL + 8], pid=DB_PID, tid=DB_TID, cpu=1)
        resume(trace, 80_001, STOP, MAIN)
        trace.thread(80_005, END)
        trace.process(80_005, END, name="Orders.exe")
        trace.closed = False
        return end_at(trace, 80_010)

    def test_timeline_names_the_service_the_chain_and_the_method(self):
        timeline = self.timeline(self.shutdown())
        self.assertEqual((timeline["shutdown_from"], timeline["last"]["name"]), (60, "Orders"))
        wait = timeline["last"]["waits"][0]["longest"]
        self.assertEqual(
            (wait["method"], wait["reason"]), ("App!Shop.Program.OnStop(int32)", "other_process")
        )
        self.assertEqual(
            [(link["process"], link["reason"], link["file"]) for link in wait["chain"]],
            [("Db", "disk", "orders.mdf")],
        )
        self.assertEqual(
            [process["name"] for process in timeline["processes"]], ["A", "B", "C", "Orders", "Db", "Kept"]
        )
        self.assertRegex(
            self.text("timeline", self.shutdown()),
            r"(?s)Last: +Orders \(100\) exited at 80.005 s.*"
            r"20.0 s  Shop.Program.OnStop\(int\): waiting for another process"
            r"[^\n]*\n +woken by thread 201 of Db \(200\), "
            r"which was waiting for the disk \(orders.mdf\) for 19.0 s",
        )

    def test_the_report_counts_those_left_and_says_that_it_has_no_cpu_time(self):
        for left, end, ending in [
            (0, 400, "none was left"),
            (1, 400, "1 was still alive at the end"),
            (2, 500, "2 were still alive 100 ms later, at the end"),
        ]:
            trace = Etl()
            for number in range(5 + left):
                trace.process(0, pid=300 + number, name="Service.exe")
            for number in range(5):
                trace.process(360 + 10 * number, END, pid=300 + number, name="Service.exe")
            trace.closed = False
            report = self.text("report", end_at(trace, end))
            self.assertIn(f"from 0.360 s on; {ending}\n", report)
            self.assertIn("Shows:    no CPU time, since the trace does not record it\n", report)

    def test_the_report_leads_there_too(self):
        self.assertRegex(
            self.text("report", self.shutdown()),
            r"(?s)Waits\n +20.0 s  Shop.Program.OnStop.*orders.mdf.*Last: +Orders",
        )

    def test_no_line_is_wider_than_the_terminal(self):
        for command in ("report", "threads", "timeline"):
            for columns in (60, 80, 120):
                out = self.jitstack(
                    command, self.shutdown(), env={**self.environment, "COLUMNS": str(columns)}
                ).out
                self.assertLessEqual(max(map(len, out.splitlines())), columns, out)

    def test_text_from_the_trace_stays_text(self):
        trace = self.shutdown()
        trace.file_name(2, NAME_CREATED, 0xF00, "a\x1b[2J\n.mdf")
        trace.process(3, pid=DB_PID, name="D\x1b[2J.exe")
        for words in (["report"], ["threads"], ["timeline"], ["report", "--metric", "blocked"]):
            out = self.text(*words, trace)
            self.assertIn("[2J", out)
            self.assertNotIn("\x1b", out)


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


@needs_corpus
class Shop(Recording):
    """A web service with planted problems, recorded as a new user would."""

    @classmethod
    def build(cls, folder):
        program, root = folder / "Shop.dll", dotnet("10").parent
        compiler = next(root.glob("sdk/*/Roslyn/bincore/csc.dll"))
        references = [f"-r:{path}" for path in root.glob("packs/Microsoft.*.App.Ref/10.*/ref/*/*.dll")]
        command = [dotnet("10"), compiler, "-nologo", "-optimize", "-unsafe", "-nostdlib", f"-out:{program}"]
        source = CORPUS.parent / "workloads" / "Shop.cs"
        subprocess.run([*command, *references, source], check=True, env={**os.environ, "TMPDIR": str(folder)})
        framework = {"name": "Microsoft.AspNetCore.App", "version": "10.0.0"}
        program.with_suffix(".runtimeconfig.json").write_text(
            json.dumps({"runtimeOptions": {"framework": framework}})
        )
        return program

    def get(self, route):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(f"{self.url}/{route}", timeout=120).read()

    def load(self, route, least_count):
        """For a second, or for as long as those requests take."""
        end = monotonic() + 1
        while least_count > 0 or monotonic() < end:
            self.get(route)
            least_count -= 1

    def first_screen(self, trace, **options):
        out = self.jitstack("report", trace, env={**self.environment, "COLUMNS": "200"}, **options).out
        return "\n".join(out.splitlines()[:30])

    def test_the_first_screen_of_the_report_has_the_true_cause(self):
        shop = self.spawn([dotnet("10"), self.program], env={**self.environment, "HANG": "sync"})
        self.assertIn("ready", shop.stdout.readline())
        self.url = (self.folder / "url").read_text()

        def at_once(_):
            with ThreadPoolExecutor(12) as clients:
                list(clients.map(self.get, ["sync"] * 12))

        def hang(trace):
            shop.terminate()
            self.eventually(lambda: "Outbox.Drain" in self.first_screen(trace, status=(0, 1)), pause=0.3)

        cases = (
            ("price", lambda _: self.load("price", 30), r"Method\n(.+\n)*.*Pricing\.Score"),
            ("report", lambda _: self.load("report", 60), r"(?s)Reports\.Concat.*\nGC: +\d+ collections"),
            (
                "stock",
                lambda _: self.load("stock", 30),
                r"Stock\.Get\(\): waiting for a lock.*\n +held by .*Stock\.?Refresh",
            ),
            ("rw", lambda _: self.load("rw", 30), r"Stock\.GetRw\(\): waiting for a lock"),
            ("sync", at_once, r"Waits\n.*Legacy\.GetRate\(\): waiting for a task"),
            ("ping", hang, r"Outbox\.Drain\(\): waiting for an event"),
        )
        for route, act, cause in cases:
            self.get(route)
            recorder = self.record("-p", shop.pid, *["--profile", "contention"] * (route == "stock"))
            act(recorder.trace)
            recorder.send_signal(signal.SIGINT)
            self.finish(recorder)
            with self.subTest(route):
                screen = self.first_screen(recorder.trace)
                self.assertTrue(re.search(cause, screen), screen)
