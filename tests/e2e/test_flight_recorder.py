"""Rolling recordings of a program whose stacks show what each frame is. The long soak is in bench."""

import json
import os
import random
import re
import shutil
import signal
import socket
import struct
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from clr import DYNAMIC, JITTED, Method
from harness import IS_SANITIZED, JITSTACK, Case, needs_judge, needs_runtimes, parse_folded
from nettrace_builder import Nettrace
from recording import Recording, build_program, dotnet
from tools import DOTNET_TRACE

MADE = re.compile(r"\bMade([^_]+)_(\d+)")
SPIN = re.compile(r"Churn\.Spin(\w+)\(")


def weight_under(stacks, text):
    return sum(weight for frames, weight in stacks.items() if text in ";".join(frames))


def seconds_between(info, later_info):
    start, later = (datetime.fromisoformat(each["start_time"]) for each in (info, later_info))
    return (later - start).total_seconds()


def start_of(trace):
    """The date and the ticks in the header, which each roll-over changes."""
    if isinstance(trace, bytes):
        return trace[53:77]
    with trace.open("rb") as file:
        return start_of(file.read(100))


def peak_of(process):
    """In bytes; 0 once it has ended. What `wait` tells would include Python's own memory."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def last_peak(process):
    peak, deadline = 0, time.monotonic() + 120
    while time.monotonic() < deadline and (now := peak_of(process)):
        peak = now
        time.sleep(0.005)
    return peak


def is_rolling_over(recorder):
    """Whether it holds a second file in the folder, which has no name yet."""
    names = set()
    for link in Path(f"/proc/{recorder.pid}/fd").iterdir():
        with suppress(OSError):
            if link.readlink().parent == recorder.trace.parent and link.is_file():
                names.add(link.stat().st_ino)
    return len(names) > 1


class Rolling(Recording):
    @classmethod
    def build(cls, folder):
        return build_program("Churn", folder)

    def churn(self, rate, work=100, sleepers=2, frees=True):
        """A rundown can crash a runtime that is freeing code, and .NET 8 more seldom than .NET 10."""
        target = self.spawn(
            [dotnet("8"), self.program, rate, work, sleepers, 10, *([] if frees else ["keep"])]
        )
        self.assertEqual(target.stdout.readline(), "ready\n")
        return target

    def await_roll_overs(self, recorder, count=1):
        self.eventually(recorder.trace.exists)
        headers = set()

        def has_rolled():
            headers.add(start_of(recorder.trace))
            return len(headers) > count

        self.eventually(has_rolled)

    def stop(self, recorder):
        recorder.send_signal(signal.SIGINT)
        recorder.peak = last_peak(recorder)
        return self.finish(recorder)

    def seconds(self, trace):
        return self.info("--no-symbols", trace)["seconds"]

    def threads(self, trace):
        return json.loads(self.jitstack("threads", "--json", trace).out)["threads"]

    def check_callers(self, stacks):
        """Counts the samples under made methods, each of which calls only the Spin of its own number."""
        counts = Counter()
        for stack, count in stacks.items():
            for caller, callee in zip(stack, stack[1:], strict=False):
                if caller.startswith("Thread ("):  # the stack can be cut at a freed method
                    continue
                if (spin := SPIN.search(callee)) and not caller.endswith("?"):
                    made = MADE.search(caller)
                    self.assertEqual(made and made[1], spin[1], stack)
                    counts["old" if spin[1] == "Old" else "new"] += count
                elif spin:
                    counts["unnamed"] += count
        return counts

    def check_names(self, trace):
        stacks = self.folded(trace)
        counts = self.check_callers(stacks)
        self.assertGreater(counts["new"], 0)
        self.assertGreater(counts["old"], 0)
        self.assertEqual(counts["unnamed"], 0)
        return stacks

    def check_blocked_threads(self, trace, least_seconds):
        seconds = self.info(trace)["seconds"]
        threads = self.threads(trace)
        for name, method in (("locked out", "Churn.WaitAtGate"), ("sleeper", "Churn.SleepForEver")):
            thread = next(thread for thread in threads if thread["name"] == name)
            self.assertIn(method, ";".join(thread["doing"]["stack"]))
            self.assertGreater(thread["blocked_ns"] / 1e9, least_seconds)
        for thread in threads:
            self.assertGreaterEqual(thread["from"], 0)
            total = thread["running_ns"] + thread["ready_ns"] + thread["blocked_ns"]
            self.assertLess(total / 1e9, seconds + 0.1, thread)


@needs_runtimes
class Windows(Rolling):
    def names_first_methods(self, trace):
        """Or the first assembly. The program frees them soon."""
        events = self.jitstack("events", trace, "--provider", "clr", "--provider", "rundown").out
        return "OfMade0_0" in events or min(int(n) for kind, n in MADE.findall(events) if kind != "Old") < 250

    @needs_judge
    def test_a_short_soak_keeps_every_name_and_drops_those_of_code_that_is_gone(self):
        target = self.churn(500, 300)
        # At this rate the kernel's ring outlasts a recorder that is held up for half a second.
        choices = (("--rate", 400), ("--sampler", "runtime"))
        recorders = [self.record("-p", target.pid, "--keep-last", 2, *choice) for choice in choices]
        for recorder in recorders:
            self.await_roll_overs(recorder)
            self.eventually(lambda trace=recorder.trace: not self.names_first_methods(trace), pause=0.5)
            unfinished = shutil.copy(recorder.trace, self.folder / "unfinished.nettrace")
            self.check_names(unfinished)
            self.check_blocked_threads(unfinished, 1.5)
        for recorder in recorders:
            self.assertRegex(self.stop(recorder), r"kept the last [2-9]\.\d s")
            self.assertTrue(IS_SANITIZED or recorder.peak < 40e6, recorder.peak)
        target.kill()
        for recorder in recorders:
            info = self.info(recorder.trace)
            self.assertEqual((info["complete"], info["warnings"]), (True, []))
            self.assertGreater(self.named_share_of(self.check_names(recorder.trace)), 0.995)
            self.check_blocked_threads(recorder.trace, 1.5)
            self.assertLess(
                max(thread["to"] for thread in self.threads(recorder.trace)), info["seconds"] + 0.1
            )

            self.assertFalse(self.names_first_methods(recorder.trace))
            notes = self.jitstack("events", recorder.trace, "--provider", "Jitstack").out
            self.assertGreater(min(map(int, re.findall(r'"batch (\d+)"', notes)), default=99), 20)

            counts = self.check_callers(self.judge_folded(recorder.trace))
            self.assertGreater(counts["old"], 0)
            # PerfView misses some methods of assemblies that were freed, in any recording.
            self.assertGreater(counts["new"], 5 * counts["unnamed"])
            report = self.execute(
                [*DOTNET_TRACE, "report", recorder.trace, "topN", "-n", "100", "--inclusive"]
            )
            self.assertIn("Churn.SleepForEver", report.out)

    def test_methods_that_were_made_after_the_last_event_are_not_listed(self):
        target = self.churn(5000, 0, frees=False)
        for number in range(5):
            trace = self.folder / f"short{number}.nettrace"
            self.jitstack("collect", "-p", target.pid, "--duration", 0.3, "-o", trace)
            loaded, listed = (
                {int(n) for kind, n in MADE.findall(lines) if kind != "Old"}
                for selector in ("clr:Method/LoadVerbose", "rundown:144")
                for lines in [self.jitstack("events", trace, "--event", selector).out]
            )
            # A method of an assembly keeps its address, and can be listed.
            self.assertLessEqual(max(n for n in listed if n % 100), max(loaded))

    def test_a_launched_program_that_is_killed_has_its_old_code_and_il_maps_on_each_runtime(self):
        words = ("--keep-last", 1, "--sampler", "runtime", "--")
        recorders = [
            self.record(*words, dotnet(version), self.program, 300, 500, 1, 10)
            for version in ("3.1", "8", "10")
        ]
        for recorder in recorders:
            self.await_roll_overs(recorder, 2)
            os.kill(self.info(recorder.trace)["processes"][0]["pid"], signal.SIGKILL)
            self.assertIn("The target died", self.finish(recorder, status=128 + signal.SIGKILL))
        for recorder in recorders:
            self.check_names(recorder.trace)
            stacks = self.folded("--no-symbols", recorder.trace)
            self.assertGreater(weight_under(stacks, "StreamReader.ReadLine"), 0)
            frames = {frame for stack in self.folded("--il", recorder.trace) for frame in stack}
            self.assertRegex(next(frame for frame in frames if "SleepForEver" in frame), r"IL_[0-9a-f]{4}")

    def test_the_window_of_a_hung_process_moves_on_and_has_no_time_from_before(self):
        words = ("--keep-last", 1, "--show-child-io", "--profile", "contention")
        command = ("--", dotnet("10"), self.program, 0, 0, 1)
        choices = (("--sampler", "auto"), ("--sampler", "runtime"), ("--sampling", "off"))
        recorders = [self.record(*words, *choice, *command) for choice in choices]
        for recorder in recorders:
            self.assertEqual(recorder.stdout.readline(), "ready\n")
        for recorder in recorders:
            self.eventually(lambda trace=recorder.trace: self.seconds(trace) > 3.5, pause=0.3)
        self.assertEqual(self.tell(recorders[2], ""), "released")
        recorders[2].stdin.close()
        self.finish(recorders[2])
        seconds = self.info(recorders[2].trace)["seconds"]
        waits = self.folded("--metric", "contention", recorders[2].trace)
        self.assertLess(0, weight_under(waits, "Churn.WaitAtGate"))
        self.assertLessEqual(sum(waits.values()), seconds * 1e9)
        for recorder in recorders[:2]:
            os.kill(self.info(recorder.trace)["processes"][0]["pid"], signal.SIGKILL)
            self.assertIn("kept the last", self.finish(recorder, status=128 + signal.SIGKILL))
            self.check_blocked_threads(recorder.trace, 0.2)
            self.assertIn("held by thread", self.jitstack("threads", recorder.trace).out)

    def test_idle_rounds_of_the_runtimes_sampler_are_folded_and_give_the_same_figures(self):
        target = self.churn(0, sleepers=28)
        plain, folded = (
            self.record("-p", target.pid, "--sampler", "runtime", *w) for w in ((), ("--keep-last", "1h"))
        )
        self.eventually(lambda: folded.trace.exists() and self.seconds(folded.trace) > 3, pause=0.5)
        self.stop(folded)
        self.stop(plain)

        self.assertLess(
            self.count(folded.trace, "Microsoft-DotNETCore-SampleProfiler:0") * 3,
            self.count(plain.trace, "Microsoft-DotNETCore-SampleProfiler:0"),
        )
        # The plain recording began earlier and ended later.
        lead = seconds_between(self.info(plain.trace), self.info(folded.trace))
        for metric in ("samples", "time", "blocked"):
            totals = [
                weight_under(
                    self.folded("--metric", metric, "--from", start, "--to", start + 2.5, trace), "Sleep"
                )
                for trace, start in ((plain.trace, 0.4 + lead), (folded.trace, 0.4))
            ]
            self.assertAlmostEqual(totals[1] / totals[0], 1, delta=0.08, msg=metric)

    def test_max_size_holds_at_every_instant(self):
        target = self.churn(1500, 0)
        recorder = self.record("-p", target.pid, "--max-size", "7MB")
        self.eventually(recorder.trace.exists)
        sizes = []

        def has_shrunk_twice():
            sizes.append(recorder.trace.stat().st_size)
            return sum(after < before for before, after in zip(sizes, sizes[1:], strict=False)) >= 2

        self.eventually(has_shrunk_twice, pause=0.01)
        self.assertIn("kept the last", self.stop(recorder))
        self.assertNotIn("--max-size", recorder.err)
        self.assertLess(max(*sizes, recorder.trace.stat().st_size), 7e6)
        self.assertEqual(self.check_callers(self.folded("--metric", "time", recorder.trace))["unnamed"], 0)

    def test_a_trace_that_took_the_name_is_never_replaced(self):
        target = self.churn(500)
        recorder = self.record("-p", target.pid, "--keep-last", 1, "--sampler", "runtime")
        self.await_snapshot(recorder)
        recorder.send_signal(signal.SIGSTOP)
        moved = recorder.trace.rename(self.folder / "moved.nettrace")
        other = shutil.copy(moved, recorder.trace).read_bytes()
        recorder.send_signal(signal.SIGCONT)
        self.eventually(lambda: self.seconds(moved) > 3, pause=0.3)
        self.stop(recorder)
        self.assertEqual(recorder.trace.read_bytes(), other)
        self.assertTrue(self.info(moved)["complete"])


class Replay:
    """A diagnostics socket that sends a trace as the stream of each session, at a steady pace."""

    def __init__(self, path, stream, seconds, stays_open=False):
        self.stream, self.seconds, self.stays_open, self.sent = stream, seconds, stays_open, 0
        self.listener = socket.create_server(str(path), family=socket.AF_UNIX)
        self.words = ("--diagnostic-port", f"{path},connect", "--profile", "none")
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with suppress(OSError), self.listener:
            while not self.sent:
                with self.listener.accept()[0] as connection:
                    if connection.recv(65536)[16:17] == b"\x02":  # a command of EventPipe's
                        self.send(connection)

    def send(self, connection):
        connection.sendall(b"DOTNET_IPC_V1\0" + struct.pack("<HBBHQ", 28, 0xFF, 0, 0, 1))
        step = len(self.stream) // int(self.seconds * 25) + 1
        while self.sent < len(self.stream):
            connection.sendall(self.stream[self.sent : self.sent + step])
            self.sent += step
            time.sleep(0.04)
        if self.stays_open:
            connection.recv(1)


@needs_runtimes
class Kills(Rolling):
    WINDOW, SECONDS = 1.2, 6

    def samples_in(self, *words):
        words = ("convert", "--format", "folded", "--no-symbols", "--il", "-o", "-", *words)
        return parse_folded(self.jitstack(*words, status=(0, 1)).out)

    def replay_and_kill(self, stream, number):
        """Returns the trace, and whether a roll-over was under way."""
        folder = self.folder / str(number)
        folder.mkdir()
        replay = Replay(folder / "socket", stream, 2, stays_open=True)
        trace = folder / "killed.nettrace"
        recorder = self.spawn([JITSTACK, "collect", *replay.words, "--keep-last", self.WINDOW, "-o", trace])
        recorder.trace = trace
        chance = random.Random(number)
        goal = chance.uniform(0.6, 0.95) * len(stream)
        self.eventually(lambda: replay.sent > goal and trace.exists())
        self.eventually(lambda: start_of(trace) != start_of(stream) or is_rolling_over(recorder))
        time.sleep(chance.uniform(0, 0.1))
        recorder.send_signal(signal.SIGSTOP)
        was_rolling = is_rolling_over(recorder)
        recorder.kill()
        recorder.communicate()
        return trace, was_rolling

    def test_a_recorder_that_is_killed_at_100_random_instants_leaves_the_window_as_it_was_recorded(self):
        target = self.churn(150, 500)
        recorder = self.record("-p", target.pid)
        self.eventually(
            lambda: recorder.trace.exists() and self.seconds(recorder.trace) > self.SECONDS, pause=0.5
        )
        recorder.kill()
        target.kill()
        whole = self.info(recorder.trace)
        stream = recorder.trace.read_bytes()
        with ThreadPoolExecutor(25) as pool:
            kills = list(pool.map(lambda number: self.replay_and_kill(stream, number), range(100)))
        rolling = sum(was_rolling for _, was_rolling in kills)
        # A sanitized build can be so slow that one roll-over follows another.
        self.assertTrue(rolling > 0 and (IS_SANITIZED or rolling < len(kills)), rolling)

        def check(trace):
            info = self.info("--no-symbols", trace)
            self.assertGreaterEqual(info["seconds"], self.WINDOW - 0.01)
            lead = seconds_between(whole, info)
            # The last round of the runtime's sampler can be incomplete.
            length = min(info["seconds"], whole["seconds"] - lead) - 0.05
            stacks = self.samples_in("--to", length, trace)
            recorded = self.samples_in("--from", lead, "--to", lead + length, recorder.trace)
            self.assertFalse(set(stacks) - set(recorded))
            is_same = stacks == recorded if whole["sampling"] == "cpu_time" else set(stacks) == set(recorded)
            # If the replay stood still before the kill, the window went on without its events.
            self.assertTrue(is_same or self.count(trace, "Jitstack:Silence") > 0)
            return self.check_callers(stacks)

        with ThreadPoolExecutor(2) as pool:
            counts = sum(pool.map(check, [trace for trace, _ in kills]), Counter())
        self.assertEqual((counts["unnamed"], counts["old"] > 0, counts["new"] > 0), (0, True, True))


class MadeUpHistories(Case):
    """The window must name each address as the whole recording does."""

    count = Recording.count

    def history(self, seed, version, loses):
        chance = random.Random(seed)
        trace = Nettrace(version)
        steady = [Method(f"Steady{i}", 0x10000 + 0x100 * i) for i in range(3)]
        first_used = Method("FirstUsed", 0x8000, flags=0)
        plugin = None
        alive = []
        trace.module(1, module=0x100, path="/app/System.Private.CoreLib.dll")
        trace.module(1)
        trace.entry(2, first_used)
        for method in steady:
            trace.load(3, method)
            trace.il_map(3, method, {0: 7})
        for now in range(100, 10_000, 60):
            start = 0x20000 + 0x80 * chance.randrange(12)
            method = Method(f"Made{now}", start, 0x80 * chance.randint(1, 3), JITTED | DYNAMIC)
            gone = [old for old in alive if old.start < start + method.size and start < old.start + old.size]
            for old in gone:
                alive.remove(old)
                if loses and now < 5000 and chance.random() < 0.2:
                    trace.lose(1)
                else:
                    trace.unload(now, old)
            if chance.random() < 0.7:
                trace.load(now + 1, method)
                alive.append(method)
            if chance.random() < 0.05:
                trace.capture_state(now + 2, alive + steady, tid=77)
            if chance.random() < 0.1 and plugin:
                trace.module(now + 3, event=153, module=0x900, path=plugin, tid=78)
                trace.assembly(now + 3, 155, 0x900, 8, tid=78)
                plugin = None
            elif chance.random() < 0.05 and not plugin:
                plugin = f"/app/Plugin{now}.dll"
                trace.module(now + 3, module=0x900, path=plugin)
                trace.assembly(now + 3, 154, 0x900, 8)
                trace.load(
                    now + 3, Method(f"Plugged{now}", 0x30000 + 0x100 * chance.randrange(2), module=0x900)
                )
            addresses = [0x20010 + 0x80 * chance.randrange(14), 0x30010, 0x30110, first_used.inside]
            trace.sample(now + 30, *addresses, chance.choice(steady).inside)
            trace.sequence_point()
        return bytes(trace)

    def check(self, seed):
        loses = seed % 3 == 0
        whole = self.save(self.history(seed, (4, 6)[seed % 2], loses), f"whole{seed}.nettrace")
        replay = Replay(self.folder / f"socket{seed}", Path(whole).read_bytes(), 1)
        trace = self.folder / f"window{seed}.nettrace"
        self.jitstack("collect", *replay.words, "--keep-last", 2, "-o", trace)
        info = self.info(trace)
        self.assertTrue(1.99 < info["seconds"] < 6, info["seconds"])
        lead = seconds_between(self.info(whole), info)
        self.assertEqual(
            dict(self.folded("--il", trace)), dict(self.folded("--il", "--from", lead, whole)), seed
        )
        self.assertEqual((info["events_lost"], self.count(trace, "Jitstack:Gaps")), (0, loses))
        made = re.findall(
            r'MethodName="(?:Made|Plugged)', self.jitstack("events", trace, "--provider", "rundown").out
        )
        self.assertLess(len(made), 14)

    def test_with_reused_addresses_false_unloads_and_lost_events(self):
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(self.check, range(12)))

    def test_events_that_come_after_the_window_has_passed_them_only_give_names(self):
        trace = Nettrace()
        trace.module(0)
        trace.load(0, main := Method("Main", 0x10000))
        for now in range(0, 5000, 10):
            trace.sample(now + 0.1, main.inside + now % 20)  # not alike, so none is folded
            if now == 4000:
                trace.load(100, late := Method("Late", 0x20000))
                trace.sample(101, late.inside)
            trace.sequence_point()
        trace.sample(5000.6, late.inside, main.inside)
        window = self.folder / "window.nettrace"
        replay = Replay(self.folder / "socket", bytes(trace), 2)
        self.jitstack("collect", *replay.words, "--keep-last", 2, "-o", window)
        lead = seconds_between(self.info(trace), self.info(window))
        self.assertEqual(self.stacks(window), {"Main": int((5000 - round(lead * 1000)) / 10), "Main;Late": 1})

    def test_the_ending_of_a_plain_recording_does_not_hold_freed_methods(self):
        trace = Nettrace()
        trace.data = bytearray(trace.data)  # which grows in place
        trace.module(0)
        trace.load(0, main := Method("Main", 0x10000))
        for serial in range(1, 40_000):
            method = Method(
                f"Made{serial}" + "WithALongName" * 5, 0x20000 + 0x100 * (serial % 64), flags=JITTED | DYNAMIC
            )
            trace.load(serial, method)
            if serial % 100 == 0:
                trace.sample(serial + 0.1, method.inside, main.inside, 0x90000)
                trace.sequence_point()
            trace.unload(serial + 0.2, method)
        replay = Replay(self.folder / "socket", trace.__bytes__(), 3)
        command = [JITSTACK, "collect", *replay.words, "-o", self.folder / "plain.nettrace"]
        recorder = Recording.spawn(self, command)
        self.eventually(lambda: replay.sent > len(replay.stream) / 2)
        before = peak_of(recorder)
        growth = last_peak(recorder) - before
        self.assertIn("66.66% of frames named", Recording.finish(self, recorder))
        self.assertTrue(IS_SANITIZED or growth < 8e6, growth)


class Options(Case):
    def test_a_stream_cannot_roll(self):
        self.assertIn(
            "need a file", self.error("collect", "-n", "nothing", "--keep-last", 5, "-o", "-", status=(1, 2))
        )

    def test_sizes_are_checked(self):
        for text in ("big", "5 bananas", "-5MB", "0", "1e9", "0x400000", "nan"):
            self.assertIn(
                "needs a size",
                self.error("collect", "-n", "nothing", "--max-size", text, "-o", "-", status=2),
            )
        for text in ("100", "1.9MB", "1900 kb", "1MiB"):
            self.assertIn(
                "at least 2MB",
                self.error("collect", "-n", "nothing", "--max-size", text, "-o", "-", status=(1, 2)),
            )
        for text in ("2MB", "2m", "1.95MiB", "1 GB", "3000000"):
            words = ("collect", "--max-size", text, "-o", "-", "--", "nothing")
            self.assertIn("need a file", self.error(*words, status=(1, 2)))
