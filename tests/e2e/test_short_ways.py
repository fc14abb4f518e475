"""A profile of samples takes short ways through a trace. They must give what the long way gives."""

import itertools
import json
import os
import random
import re
import shutil
import sys
import unittest
from collections import Counter
from struct import pack
from threading import Thread

from clr import Method
from etl_builder import KERNEL, app_trace
from harness import DEMO, JITSTACK, Case, method_of, needs_dotnet
from image_harness import CORELIB, runtime_files
from nettrace_builder import SAMPLER, Nettrace

FIRST, SECOND = Method("First", 0x10000), Method("Second", 0x10000)
OUTER = Method("Outer", 0x20000)


class Repeats(Nettrace):
    """As the runtime does, it gives equal stacks one id, and so writes short rows."""

    def sample(self, *arguments, **where):
        super().sample(*arguments, **where)
        self.sampled_stack = self.stack_count

    def repeat(self, time, tid):
        """A sample with the stack of the last whole one."""
        self.event(time, SAMPLER, 0, 0, pack("<I", 2), tid=tid)
        self.stacks.pop()
        self.stack_count -= 1
        self.rows[-1] = (*self.rows[-1][:3], self.sampled_stack, *self.rows[-1][4:])


class ThreadSamples(Case):
    def reused_address(self, version):
        """First runs until 100 ms and Second after it, at one address and with one stack id."""
        trace = Repeats(version)
        trace.load(0, OUTER)
        trace.load(0, FIRST)
        trace.sample(1, 0x10010, 0x20010, tid=1)
        for time in range(2, 301):
            trace.repeat(time, tid=1)
            if time == 100:
                trace.unload(100.2, FIRST)
                trace.load(100.4, SECOND)
            if time % 70 == 0:
                trace.flush()
        return trace

    def test_an_equal_stack_is_named_at_its_own_time(self):
        for version in (4, 6):
            with self.subTest(version=version):
                stacks = self.stacks(self.reused_address(version))
                self.assertEqual(stacks, {"Outer;First": 100, "Outer;Second": 200})

    def test_an_equal_stack_outside_the_range_is_left_out(self):
        stacks = self.stacks(self.reused_address(4), "--from", 0.0505, "--to", 0.1205)
        self.assertEqual(stacks, {"Outer;First": 50, "Outer;Second": 20})

    def test_tallied_samples_are_counted_and_end_the_trace(self):
        trace = self.save(self.reused_address(4))
        info = self.info(trace)
        self.assertEqual((info["samples"], info["events"], info["seconds"]), (300, 304, 0.3))

    def test_threads_that_share_a_slot_keep_their_own_samples(self):
        trace = Repeats()
        trace.load(0, OUTER)
        trace.sample(1, 0x20010, tid=1)
        generator = random.Random(1)
        tids = [1, *generator.choices([1, 1 + 512, 1 + 4096], k=500)]
        for time, tid in enumerate(tids[1:], 2):
            trace.repeat(time, tid)
        found = {int(re.search(r"\d+", stack[1])[0]): count for stack, count in self.folded(trace).items()}
        self.assertEqual(found, Counter(tids))

    def test_damage_after_the_last_sample_is_still_reported(self):
        trace = self.reused_address(4)
        trace.flush()
        trace.rundown(400, [OUTER, SECOND])
        done = self.jitstack("report", bytes(trace)[:-40])
        self.assertRegex(done.out + done.err, r"byte [\d,]+")


class IdleSamples(Case):
    def mostly_idle(self, **options):
        """Three processors idle for 2 s. A fourth works for 0.1 s, and one interrupt comes."""
        trace = app_trace(**options)
        trace.load(0, OUTER)
        for time in range(1, 2001):
            for cpu in (1, 2, 3):
                trace.bare_sample(time - cpu / 10, 0x500, tid=0, flags=int((time, cpu) == (700, 2)), cpu=cpu)
            if time <= 100:
                trace.sample(time, 0x20010)
        return trace

    def test_they_are_counted_and_end_the_trace(self):
        for pointer_size in (4, 8):
            with self.subTest(pointer_size=pointer_size):
                trace = self.save(self.mostly_idle(pointer=pointer_size))
                info = self.info(trace)
                self.assertEqual((info["samples"], info["idle_samples"]), (101, 5999))
                self.assertEqual(
                    info["events"], len(self.jitstack("events", trace, "--json").out.splitlines())
                )
                self.assertAlmostEqual(info["seconds"], 1.9999, 3)
                self.assertEqual(sum(self.folded(trace).values()), 101)

    def test_a_report_on_nothing_else_says_so(self):
        trace = app_trace()
        for time in range(1, 10):
            trace.bare_sample(time, 0x500, tid=0)
        done = self.jitstack("report", trace)
        self.assertIn("idle", done.out + done.err)

    def test_the_stack_of_one_is_no_orphan_and_no_other_events(self):
        trace = app_trace()
        trace.sample(1, 0x20010)
        trace.kernel(2, 0x01, 12, bytes(12), cpu=1)
        trace.sample(2, 0x500, pid=0, tid=0)
        trace.sample(3, 0x500, pid=0, tid=0)
        info = self.info(trace)
        self.assertEqual((info["samples"], info["idle_samples"], info["stacks"]["orphaned"]), (1, 2, 0))
        listing = self.jitstack("events", trace, "--stacks", "--json").out.splitlines()
        self.assertEqual(sum(bool(json.loads(line).get("stack")) for line in listing), 1)

    def test_an_interrupt_of_the_same_instant_keeps_its_own_stack(self):
        idle, net = KERNEL + 16, KERNEL + 0x1000010
        for cpu, delay, form in itertools.product((0, 2), (0.01, 0.03), ("walk", "key", "gaps", "undefined")):
            with self.subTest(cpu=cpu, delay=delay, form=form):
                trace = app_trace()
                trace.events_lost = int(form == "gaps")
                trace.image(0, r"\SystemRoot\idle.sys", idle - 16, pid=0)
                trace.image(0, r"\SystemRoot\net.sys", net - 16, pid=0)
                for time in (1, 2):
                    for address, where, later in ((idle, 1, 0.02), (net, cpu, delay)):
                        trace.bare_sample(time, address, tid=0, flags=int(address == net), cpu=where)
                        words, opcode = ([address, address + 8], 32) if form == "walk" else ([address], 37)
                        trace.stack(time + later, time, words, opcode, pid=0, tid=0, cpu=where)
                for address in (net,) if form == "undefined" else (idle, net):
                    trace.define_key(3, address, [address, address + 8])
                self.assertEqual(self.stacks(trace), {"net.sys!?;net.sys!?": 2})
                if form != "undefined":
                    listing = self.jitstack("events", trace, "--stacks", "--json").out.splitlines()
                    stacks = [event["stack"] for event in map(json.loads, listing) if event.get("stack")]
                    self.assertEqual(stacks, [["net.sys!?"] * 2] * 2)


class Tape(Case):
    def test_a_trace_that_outgrows_it_loses_nothing(self):
        for count, depth in ((50, 20), (3400, 1000)):  # the second holds 26 MiB of stacks
            with self.subTest(count=count):
                trace = app_trace(buffer_size=65536)
                trace.load(0, FIRST)
                trace.load(0, OUTER)
                for i in range(count):
                    trace.sample(1 + i / 100, 0x10010 if i % 5 else 0x20020, *[0x20010] * depth, cpu=i % 2)
                leaves = Counter()
                for stack, samples in self.folded(trace).items():
                    leaves[method_of(stack[-1]).split(".")[-1], len(stack) - 3] += samples
                self.assertEqual(leaves, {("First", depth): count * 4 // 5, ("Outer", depth): count // 5})


@needs_dotnet
class Pieces(Case):
    def test_a_dll_that_changes_between_two_pieces_is_named_in_a_warning(self):
        library, pipe = shutil.copy(runtime_files(10)[CORELIB], self.folder), self.folder / "map"
        os.mkfifo(pipe)

        def change():
            with pipe.open("w") as il_map:  # it is read after the DLL's methods, and before their offsets
                os.utime(library, (1e9, 1e9))
                il_map.write("method Other.Method\n0 0\n")

        Thread(target=change, daemon=True).start()
        done = self.jitstack("report", DEMO, "--il", "--symbols", self.folder, "--il-map", pipe)
        self.assertIn(f"{CORELIB}: it was changed while it was read", done.err)


@unittest.skipUnless(sys.platform == "linux", "only there are libraries loaded late")
class DelayedLibraries(Case):
    def loaded(self, *words):
        listing = self.jitstack(*words, env={**self.environment, "LD_DEBUG": "files"}).err
        return set(re.findall(r"file=lib(curl|archive|crypto|sqlite3)\.so", listing))

    def test_a_plain_trace_loads_none(self):
        self.assertEqual(self.loaded("report", self.unpack(DEMO)[0]), set())

    def test_an_archive_loads_its_own(self):
        self.assertEqual(self.loaded("report", DEMO) - {"crypto"}, {"archive"})

    def test_one_that_cannot_be_loaded_is_named(self):
        with open(JITSTACK, "rb") as program:
            name = re.search(rb"libarchive\.so[.\d]*", program.read())[0].decode()
        self.save(b"no library", name)
        environment = {**self.environment, "LD_LIBRARY_PATH": str(self.folder)}
        self.assertIn(
            f"this needs {name}, which cannot be loaded", self.error("report", DEMO, env=environment)
        )
