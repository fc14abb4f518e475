"""perf.data files that the tests build."""

import gzip
import json
import os
import random
import re
import subprocess
from struct import pack

from clr import DYNAMIC, JITTED, Method
from elf_builder import BUILD_ID, CODE_OFFSET
from harness import Case
from nettrace_builder import UPTIME_NS, Nettrace
from perf_builder import (
    CPU_CLOCK,
    CYCLES,
    JIT_MEMORY,
    KERNEL,
    PAGE_FAULTS,
    PID,
    START,
    SWITCHES,
    TASK_CLOCK,
    ZSTD_START,
    PerfData,
    jitdump,
    record,
)
from test_damage import zipped
from test_elf import HIDDEN, library

CODE, LIBRARY = 0x7F1200000000, 0x7F3400000000
MAIN, WORK, REST = (Method(name, CODE + 0x1000 * i) for i, name in enumerate(("Main", "Work", "Rest")))
METHODS = MAIN, WORK, REST
NAMED = {"Main;Work": 3, "Main": 1}
UNNAMED = {"?!?;?!?": 3, "?!?": 1}
NETTRACE_STARTED = 1709640000 * 10**9  # its header's date


def symbol(name):
    return f"void [App] Shop.Program::{name}(int32)[OptimizedTier1]"


def perf_map(shift=0):
    return "".join(f"{m.start + shift:x} {m.size:x} {symbol(m.name)}\n" for m in METHODS).encode()


def started(**options):
    trace = PerfData(**options)
    trace.name(0, "shop", is_exec=True)
    trace.map(0, CODE, 0x10000, JIT_MEMORY)
    return trace


def shop(at=0, **options):
    trace = started(**options)
    for time in (1, 2, 3):
        trace.sample(at + time, WORK.inside, MAIN.inside)
    trace.sample(at + 4, MAIN.inside)
    return trace


class PerfCase(Case):
    def mapped(self, trace):
        return trace, "--perf-map", self.save(perf_map(), "given.map")

    def modules(self, *words):
        """{(process, module of the leaf): samples}"""
        return {(stack[0], stack[-1].split("!")[0]): count for stack, count in self.folded(*words).items()}

    def events(self, *words):
        return [json.loads(line) for line in self.jitstack("events", "--json", *words).out.splitlines()]


class Forms(PerfCase):
    def test_every_form_gives_the_same_stacks(self):
        for pipe in (False, True):
            for packing in (None, 81, 83):
                with self.subTest(pipe=pipe, packing=packing):
                    trace = shop(pipe=pipe, packing=packing)
                    self.assertEqual(self.stacks(*self.mapped(trace)), NAMED)
                    info = self.info(trace)
                    self.assertEqual((info["format"], info["complete"]), ("perf.data", True))

    def test_archives_and_standard_input(self):
        self.assertEqual(self.stacks(gzip.compress(bytes(shop()))), UNNAMED)
        self.assertEqual(self.stacks(zipped({"a/perf.data": shop(), f"a/perf-{PID}.map": perf_map()})), NAMED)
        info = json.loads(self.jitstack("info", "--json", "-", input=bytes(shop(pipe=True))).out)
        self.assertEqual(info["samples"], 4)
        self.assertIn("shop", self.jitstack("events", "-", input=bytes(shop(pipe=True))).out)

    def test_the_date_is_known_only_from_clock_data(self):
        self.assertEqual(self.info(shop())["start_time"], "unknown")
        dated = shop(monotonic=True, started=NETTRACE_STARTED)
        self.assertEqual(self.info(dated)["start_time"], "2024-03-05T12:00:00.000Z")
        self.assertIn("one machine and boot", self.error("info", shop(), shop(at=50)))

    def test_the_records_of_processors_are_put_in_order(self):
        trace = started()
        for time in (5, 9, None, 3, 12, None, 10, 11):
            trace.sample(time, MAIN.inside) if time else trace.end_round()
        times = [event["time"] for event in self.events(trace)]
        self.assertEqual([round(time * 1000) for time in times], [0, 0, 3, 5, 9, 10, 11, 12])

    def test_it_is_neither_written_nor_replaced(self):
        path = self.save(shop())
        for command in ("trim", "repair", "merge"):
            self.assertIn(
                "reads but cannot write", self.error(command, path, "-o", self.folder / "out", status=(1, 2))
            )
            self.assertFalse((self.folder / "out").exists())
        self.assertIn(
            "is a trace", self.error("convert", "--format", "folded", shop(), "-o", path, status=(1, 2))
        )

    def test_what_cannot_be_read_is_named(self):
        self.assertIn("big-endian", self.error("info", b"2ELIFREP" + bytes(200)))
        self.assertIn("--perf-map", self.error("info", jitdump([])))
        folder = bytes(shop(pipe=True))
        self.assertIn(
            "--threads", self.error("info", folder[:16] + record(80, pack("<QQ", 24, 1)) + folder[16:])
        )


class Weights(PerfCase):
    def times(self, trace):
        return self.stacks(*self.mapped(trace), "--metric", "time")

    def test_a_clock_s_sample_stands_for_its_period_and_counts_once(self):
        trace = started(events=(PAGE_FAULTS, CPU_CLOCK, TASK_CLOCK))
        for event in range(3):
            trace.sample(1, MAIN.inside, period=250_000, event=event)
            trace.sample(2, WORK.inside, period=1_000_000, event=event)
        trace.sample(3, kernel=[KERNEL], pid=0, event=1)
        self.assertEqual(self.times(trace), {"Main": 250_000, "Work": 1_000_000})
        self.assertEqual(self.info(trace)["samples"], 2)

    def test_cycles_become_time_at_the_rate_of_busy_threads(self):
        trace = started(events=(CYCLES,))
        for time in range(1, 11):
            trace.sample(time, WORK.inside, period=2_000_000)
        trace.sample(500, MAIN.inside, period=20_000)
        self.assertEqual(self.times(trace), {"Work": 10_000_000, "Main": 10_000})

    def test_other_events_are_no_time_and_weigh_their_periods(self):
        trace = started(events=(PAGE_FAULTS,))
        trace.names = ["faults:u"]
        trace.sample(1, MAIN.inside, period=1)
        trace.sample(2, WORK.inside, period=70)
        info = self.info(trace)
        self.assertEqual(info["samples"], 0)
        self.assertIn("--metric events --event perf:faults:u", info["warnings"][0])
        weights = self.stacks(*self.mapped(trace), "--metric", "events", "--event", "perf:faults:u")
        self.assertEqual(weights, {"Main": 1, "Work": 70})

    def test_a_wait_gets_the_stack_of_the_sample_before_its_switch(self):
        trace = started(events=(CPU_CLOCK, SWITCHES))
        trace.switch(0, out=False)
        for start, end, method, preempted in ((10, 40, REST, False), (50, 55, WORK, True)):
            trace.sample(start - 0.001, method.inside, MAIN.inside, event=1, period=1)
            trace.switch(start, out=True, preempted=preempted)
            trace.switch(end, out=False)
        trace.exit(60)
        for metric, method, time in (("blocked", "Rest", 30), ("ready", "Work", 5)):
            ((stack, weight),) = self.folded(*self.mapped(trace), "--metric", metric).items()
            self.assertIn(f"App!Shop.Program.{method}(int32)", stack)
            self.assertEqual(weight, time * 10**6)


class Processes(PerfCase):
    def test_mappings_change_over_time_and_pass_to_children(self):
        trace = started()
        trace.map(1, LIBRARY, 0x2000, "/none/liba.so")
        trace.map(1.5, LIBRARY, 0x2000, "/none/data", protection=1)
        trace.fork(2, 200)
        trace.fork(2, 300)
        trace.sample(3, LIBRARY + 8)
        trace.map(4, LIBRARY, 0x1000, "/none/libb.so")
        trace.sample(5, LIBRARY + 8)
        trace.sample(5, LIBRARY + 8, pid=200)
        trace.name(6, "ls", pid=300, is_exec=True)
        trace.sample(7, LIBRARY + 8, pid=300)
        trace.map(8, LIBRARY, 0x1000, "//anon", pid=200)
        trace.sample(9, LIBRARY + 8, pid=200)
        trace.name(10, "shop", is_exec=True)
        trace.sample(11, LIBRARY + 0x1008)
        expected = [("shop", PID, "liba.so"), ("shop", PID, "libb.so"), ("shop", PID, "?")]
        expected += [("shop", 200, "liba.so"), ("shop", 200, "?"), ("ls", 300, "?")]
        self.assertEqual(
            self.modules(trace), {(f"Process {name} ({pid})", module): 1 for name, pid, module in expected}
        )

    def test_a_process_outlives_its_first_thread_and_threads_have_names(self):
        trace = started()
        trace.map(0, LIBRARY, 0x1000, "/none/liba.so")
        trace.fork(1, PID, tid=101)
        trace.name(2, "worker", tid=101)
        trace.exit(3)
        trace.sample(5000, LIBRARY, tid=101)
        trace.exit(5001, tid=101)
        self.assertEqual(self.modules(trace, "--thread", "worker"), {("Process shop (100)", "liba.so"): 1})

    def test_kernel_frames_lead_to_the_instruction_that_was_interrupted(self):
        trace = started()
        trace.map_kernel()
        trace.sample(1, WORK.start, MAIN.start + MAIN.size, kernel=[KERNEL + 64])
        self.assertEqual(self.stacks(*self.mapped(trace)), {"Main;Work;[kernel.kallsyms]!?": 1})

    def test_build_ids_go_with_their_mappings(self):
        trace = started()
        trace.map(1, LIBRARY, 0x1000, "/none/liba.so")
        trace.build_ids["/none/liba.so"] = bytes(range(1, 9))
        self.assertEqual(self.events(trace)[-1]["fields"]["BuildId"], "0102030405060708")

    def test_a_library_is_known_by_its_build_id_or_else_by_its_inode_and_age(self):
        path = self.save(library(), "libzip.so")
        inode, hour = os.stat(path).st_ino, 3600
        for build_id, its_inode, age, is_named in (
            (BUILD_ID, 0, -hour, True),
            (bytes(20 * [7]), inode, hour, False),
            (None, inode, hour, True),
            (None, inode + 1, hour, False),
            (None, inode, -hour, False),
        ):
            trace = started()
            trace.map(1, LIBRARY, 0x1000, path, inode=its_inode)
            trace.sample(2, LIBRARY + CODE_OFFSET + 0x30)
            trace.build_ids = {path: build_id} if build_id else {}
            os.utime(path, (os.stat(self.folder).st_mtime - age,) * 2)
            self.assertEqual(self.stacks(trace), {HIDDEN if is_named else "libzip.so!?": 1})

    def test_copies_of_mappings_have_a_limit(self):
        trace = started()
        for i in range(2100):
            trace.map(1, LIBRARY + i * 0x1000, 0x1000, "/none/liba.so")
        for pid in range(1000, 3000):
            trace.fork(2, pid)
            trace.sample(3, LIBRARY, pid=pid)
        self.assertIn("4,000,000 mappings", self.error("info", trace))


class Names(PerfCase):
    def test_a_map_beside_the_file_is_found(self):
        self.save(perf_map(), f"perf-{PID}.map")
        self.assertEqual(self.stacks(shop()), NAMED)
        self.assertEqual(self.stacks(shop(), "--no-symbols"), UNNAMED)

    def test_a_map_s_types_are_spelled_as_in_events(self):
        types = {
            "string[]": "class System.String[]",
            "native uint&": "unsigned int&",
            "valuetype [Lib]System.Span`1<char>": "value class System.Span`1<wchar>",
            "class [Lib]Shop.Cart/Line`2<uint8,object>": "class Line`2<unsigned int8,class System.Object>",
            "class Shop.string": "class Shop.string",
        }
        line = f"{MAIN.start:x} 100 void [App] Shop.Program::Main({','.join(types)})[Optimized]\n"
        roots = {stack[2] for stack in self.folded(shop(), "--perf-map", line.encode())}
        self.assertEqual(roots, {f"App!Shop.Program.Main({','.join(types.values())})"})

    def with_runtime(self):
        """The runtime works for 2 ms under Work, and for 3 ms and 1 ms on two threads of its own."""
        trace = shop()
        trace.map(0, LIBRARY, 0x1000, "/none/libcoreclr.so")
        trace.name(0, ".NET Finalizer", tid=PID + 1)
        for time in (5, 6):
            trace.sample(time, LIBRARY + 8, LIBRARY + 16, WORK.inside, MAIN.inside)
        for time, tid in ((7, PID + 1), (8, PID + 1), (9, PID + 1), (10, PID + 2)):
            trace.sample(time, LIBRARY + 8, LIBRARY + 24, tid=tid)
        return self.mapped(trace)

    def test_managed_and_native_frames_have_their_own_shares(self):
        words = self.with_runtime()
        self.assertRegex(
            self.jitstack("report", *words).out,
            r"Frames: +100.0% of 11 managed frames named[^;]*; 0.0% of 12 native frames named\n",
        )
        self.assertEqual(
            self.report(*words)["frames"], {"total": 23, "named": 11, "module_only": 12, "unknown": 0}
        )
        self.assertIn(
            "Frames:   0.0% of 6 named, 100.0% with", self.jitstack("report", *words, "--thread", PID + 1).out
        )
        self.assertIn("Frames:   100.0% of 7 named", self.jitstack("report", *self.mapped(shop())).out)

    def test_the_runtime_s_unnamed_code_goes_by_its_caller_or_its_thread(self):
        words = self.with_runtime()
        report = self.jitstack("report", *words).out
        self.assertEqual(
            re.findall(r"^ +(\S+) ms .*\[runtime code (.*)\]", report, re.MULTILINE),
            [
                ("3.00", f'on thread {PID + 1} ".NET Finalizer"'),
                ("2.00", "called by Program.Work"),
                ("1.00", f"on thread {PID + 2}"),
            ],
        )
        self.assertRegex(
            self.jitstack("report", *words, "--metric", "cpu").out, r"6.00 ms +60.0% .* libcoreclr"
        )

    def test_a_process_without_a_map_is_told_how_to_get_one(self):
        trace = shop()
        trace.map(0, LIBRARY, 0x1000, "/none/libcoreclr.so")
        self.assertIn("DOTNET_PerfMapEnabled=3", self.jitstack("info", trace).out)

    def test_a_map_of_an_earlier_process_with_the_id_names_nothing(self):
        trace = shop()
        trace.sample(5, MAIN.inside + 2**32)
        stale = self.save(perf_map(shift=2**32), f"perf-{PID}.map")
        self.assertEqual(self.stacks(trace), {"?!?;?!?": 3, "?!?": 2})
        self.assertIn("of another run", self.info(trace)["warnings"][0])
        self.assertIn("of another run", self.error("info", trace, "--perf-map", stale))

    def test_without_random_addresses_a_map_must_be_given(self):
        trace = shop()
        trace.map(0, 0x7FFFF7FCB000, 0x1000, "/none/ld.so")
        found = self.save(perf_map(), f"perf-{PID}.map")
        self.assertEqual(self.stacks(trace), UNNAMED)
        self.assertEqual(self.stacks(trace, "--perf-map", found), NAMED)

    def test_a_container_s_map_goes_to_the_process_that_has_its_addresses(self):
        trace = shop()
        trace.map(0, LIBRARY, 0x10000, JIT_MEMORY, pid=200)
        own = self.save(perf_map(), "perf-1.map")
        self.assertEqual(self.stacks(trace, "--perf-map", own), NAMED)
        trace.map(0, 0x10000, 0x1000, "/none/jit-1.dump")
        self.assertEqual(self.stacks(trace), NAMED)

    def test_a_jitdump_s_times_count_only_on_its_own_clock(self):
        loads = [(0, m.start, m.size, symbol(m.name)) for m in METHODS] + [
            (2.5, WORK.start, 0x100, symbol("Later"))
        ]
        dump, unsure = jitdump(loads), {"Main;?!?": 3, "Main": 1}
        timed = self.stacks(shop(monotonic=True), "--perf-map", dump)
        self.assertEqual(timed, {"Main;Work": 2, "Main;Later": 1, "Main": 1})
        self.assertEqual(self.stacks(shop(), "--perf-map", dump), unsure)
        self.assertEqual(self.stacks(shop(monotonic=True), "--perf-map", jitdump(loads, flags=1)), unsure)
        self.assertIn("is cut off", self.info(shop(), "--perf-map", dump[:-9])["warnings"][0])
        self.save(jitdump(loads[:3]), f"jit-{PID}.dump")
        self.assertEqual(self.stacks(shop()), NAMED)

    def nettrace(self, pid=PID, shift=0):
        """Two dynamic methods have the addresses of Work, one after the other."""
        trace = Nettrace(pid=pid)
        first, second = (
            Method(name, WORK.start + shift, flags=JITTED | DYNAMIC) for name in ("First", "Second")
        )
        for method in (MAIN, REST, Method("Other", CODE + 0x5000)):
            trace.load(0, Method(method.name, method.start + shift))
        trace.load(0.5, first)
        trace.unload(2.4, first)
        trace.load(2.5, second)
        trace.unload(9, second)
        return trace

    def on_the_runtime_s_clock(self):
        return shop(
            at=(UPTIME_NS - START) / 1e6, monotonic=True, started=NETTRACE_STARTED - UPTIME_NS + START
        )

    def test_a_nettrace_on_the_same_clock_tells_when_code_was_replaced(self):
        stacks = self.stacks(self.on_the_runtime_s_clock(), self.nettrace())
        self.assertEqual(stacks, {"Main;First": 2, "Main;Second": 1, "Main": 1})

    def test_any_other_nettrace_names_only_code_that_stays(self):
        for files in (
            (shop(), self.nettrace()),
            (self.nettrace(), shop()),
            (self.on_the_runtime_s_clock(), self.nettrace(pid=1)),
        ):
            self.assertEqual(self.stacks(*files), {"Main;?!?": 3, "Main": 1})
        self.assertEqual(self.stacks(*self.mapped(shop()), self.nettrace()), NAMED)
        self.assertIn("of another run", self.error("info", shop(), self.nettrace(shift=2**32)))


class Damage(PerfCase):
    def assert_damaged(self, data, samples, warning):
        info = self.info(data)
        self.assertEqual((info["complete"], info["samples"]), (False, samples))
        self.assertIn(warning, info["warnings"][0])

    def test_a_killed_perf_leaves_every_whole_record(self):
        for packing in (None, 81):
            trace = shop(packing=packing)
            trace.closed = False
            self.assert_damaged(trace, 4, "was not closed")
            self.assert_damaged(bytes(trace)[:-5], 3, "is cut off")
            self.assert_damaged(bytes(trace) + bytes(900), 4, "only zeros")

    def test_a_cut_file_gives_what_it_holds(self):
        trace = shop()
        end = trace.data_offset + len(trace.data())
        self.assert_damaged(bytes(trace)[: end + 20], 4, "is cut off")
        self.assert_damaged(bytes(trace)[: end - len(trace.records[-1])], 3, "is cut off")
        self.assert_damaged(bytes(shop(pipe=True))[:-1], 3, "is cut off")
        self.assertIn("header is cut off", self.error("info", bytes(trace)[:150]))

    def test_reading_goes_on_after_damage(self):
        for filler in (b"\0", b"\xee"):
            trace = shop()
            trace.records[3] = filler * len(trace.records[3])
            self.assert_damaged(
                trace, 3, f"first at byte {trace.data_offset + len(b''.join(trace.records[:3]))}"
            )

    def test_losses_that_are_told_twice_count_once(self):
        trace = shop()
        trace.lose(5, 30)
        trace.add(13, pack("<Q", 30), None, PID)
        self.assert_damaged(trace, 4, "30 events were lost")

    def test_unpacking_has_a_limit(self):
        trace = started(pipe=True)
        # A skipped record of the largest size, nearly all of it a block of one repeated byte.
        one = (
            (8 << 3).to_bytes(3, "little")
            + pack("<IHH", 100, 0, 65528)
            + (65520 << 3 | 2).to_bytes(3, "little")
            + b"\0"
        )
        trace.records.append(record(81, ZSTD_START + one * 4000))
        self.assertIn("2,000 times", self.error("info", trace))

    def test_scrambled_files_give_a_result_or_an_error(self):
        chance = random.Random(1)
        for round_ in range(40):
            data = bytearray(bytes(shop(pipe=round_ & 1, packing=81 * (round_ & 2) // 2)))
            for _ in range(4):
                data[chance.randrange(8, len(data))] = chance.randrange(256)
            done = self.jitstack("report", bytes(data), status=(0, 1), stdout=subprocess.DEVNULL)
            self.assertNotIn("out of memory", done.err)
