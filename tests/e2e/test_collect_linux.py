"""Format 6 as `dotnet-trace collect-linux` writes it."""

import json
import re
from struct import pack

from clr import RUNDOWN, RUNTIME, Method, utf16
from harness import Case
from nettrace_builder import Nettrace, counted, varuint

KERNEL, JIT = 0xFFFF800000000000, 0x10000
WORK = Method("Work", JIT)
TICK = pack("<IIHQQ", 100, 0, 0, 102400, 0x7000) + utf16("System.String") + pack("<IQQ", 0, 0x9000, 64)
MODULE = pack("<QQII", 0x7000, 0x7001, 8, 0) + utf16("/app/App.dll") + utf16("") + bytes(2)
PDBS = 2 * (bytes(range(20)) + utf16("App.pdb"))
IL_MAP = pack("<QQBH2i2IH", WORK.id, 0, 0, 2, 0, 7, 0, 0x40, 0)

# Provider, id, version, payload.
EVENTS = [
    (RUNTIME, 152, 1, MODULE),
    (RUNTIME, 152, 2, MODULE + PDBS),
    (RUNTIME, 152, 3, MODULE + PDBS + utf16("abc")),
    (RUNTIME, 154, 0, pack("<QQI", 1, 2, 8) + utf16("Plugin")),
    (RUNTIME, 154, 1, pack("<QQQI", 1, 2, 0, 8) + utf16("Plugin") + bytes(2)),
    (RUNTIME, 143, 1, WORK.payload()),
    (RUNTIME, 190, 0, IL_MAP),
    (RUNTIME, 190, 1, IL_MAP + bytes(8)),
    (RUNTIME, 10, 1, TICK[:10]),
    (RUNTIME, 10, 3, TICK[:-8]),
    (RUNTIME, 10, 4, TICK),
    (RUNTIME, 80, 1, utf16("System.TimeoutException") + utf16("late") + pack("<QIHH", JIT, 5, 16, 0)),
    (RUNTIME, 81, 2, pack("<BH3Q", 0, 0, 1, 2, 102)),
    (RUNTIME, 91, 1, pack("<BHd", 0, 0, 7e6)),
    (RUNTIME, 9, 1, pack("<IIH", 1, 1, 0)),
    (RUNTIME, 1, 2, pack("<4IHQ", 1, 2, 0, 0, 0, 0)),
    (RUNTIME, 2, 1, pack("<IIH", 1, 2, 0)),
    (RUNTIME, 1, 0, pack("<II", 2, 1)),
    (RUNDOWN, 144, 2, WORK.payload() + bytes(8)),
]

VERSION_LABELS = {
    "own kind": lambda version: bytes([7, 0, 0x8A, version]),
    "named number": lambda version: b"\x86" + counted("Version") + varuint(version),
    "none": lambda version: b"\x85" + counted("Error") + counted("Expected actual values"),
}


def runtime_trace(label=None):
    """Without `label` the versions are in the metadata."""
    trace = Nettrace(6)
    if label:
        trace.block("Labels", pack("<II", 1, 5) + b"".join(map(label, range(5))))
    for i, (provider, id, version, payload) in enumerate(EVENTS):
        stated = None if label else version
        trace.event(10 * i, provider, id, stated, payload, [WORK.inside], labels=version + 1)
    return trace


class Versions(Case):
    def events(self, trace):
        return [json.loads(line) for line in self.jitstack("events", "--json", trace).out.splitlines()]

    def figures(self, trace):
        metrics = ("allocations", "contention", "exceptions")
        return [self.folded(trace, "--metric", metric) for metric in metrics]

    def test_the_version_comes_from_a_label_or_from_the_payload(self):
        events, figures = self.events(runtime_trace()), self.figures(runtime_trace())
        self.assertEqual([event["version"] for event in events], [event[2] for event in EVENTS])
        self.assertIn("System.String", str(figures[0]))
        self.assertEqual(list(figures[1].values()), [7 * 10**6])
        for name, label in VERSION_LABELS.items():
            with self.subTest(name):
                self.assertEqual(self.events(runtime_trace(label)), events)
                self.assertEqual(self.figures(runtime_trace(label)), figures)

    def test_rewritten_files_read_the_same(self):
        figures = self.figures(runtime_trace())
        for name, label in VERSION_LABELS.items():
            for command in (["merge"], ["repair"], ["trim", "--from", 0.005]):
                with self.subTest(name, command=command):
                    copy = self.folder / f"{name} {command[0]}.nettrace"
                    self.jitstack(*command, runtime_trace(label), "-o", copy)
                    self.assertEqual(self.figures(copy), figures)

    def test_labels_of_their_own_kinds_override_the_metadata_and_named_numbers_do_not(self):
        trace = Nettrace(6)
        own = bytes([7, 9, 9, 2, 10, 5, 0x88]) + pack("<Q", 0x30)
        trace.block("Labels", pack("<II", 1, 2) + own + VERSION_LABELS["named number"](7))
        for labels in (1, 0, 2):
            trace.event(1, version=3, labels=labels)
        self.assertEqual(
            [(e["version"], e["opcode"], e["level"], e["keywords"]) for e in self.events(trace)],
            [(5, 9, 2, "0x30"), (3, 0, 0, "0x0"), (3, 0, 0, "0x0")],
        )


def method(name, tier="OptimizedTier1"):
    return f"void [App] Shop.Program::{name}()[{tier}]"


class Mappings(Case):
    def setUp(self):
        super().setUp()
        self.trace = Nettrace(6, pid=None)

    def map(self, time, id, start, path, *symbols, pid=7):
        self.trace.universal(time, 3, id, start, start + 0xFFFF, 0, path, 0, pid=pid)
        for offset, end, name in symbols:
            self.trace.universal(time, 4, 0, id, start + offset, start + end, name, pid=pid)

    def start(self, time, name="app", pid=7):
        self.trace.universal(time, 1 if time else 0, pid, name, "", pid=pid)

    def leaves(self, *addresses):
        for i, address in enumerate(addresses):
            self.trace.cpu(100 + i, address, pid=7)
        return self.stacks(self.trace)

    def test_the_kernel_and_what_a_child_inherits_are_mapped_before_its_start(self):
        self.map(0, 1, KERNEL, "vmlinux", (0, 0xFF, "do_syscall_64"))
        self.map(5, 2, JIT, "libc.so.6", (0, 0xFF, "read"))
        self.start(50)
        self.trace.cpu(60, KERNEL + 8, JIT + 8, pid=7)
        self.assertEqual(self.stacks(self.trace, "--process", "app"), {"read;do_syscall_64": 1})
        copy = self.folder / "trimmed.nettrace"
        self.jitstack("trim", self.trace, "--process", "app", "--from", 0.055, "-o", copy)
        self.assertEqual(self.stacks(copy), {"read;do_syscall_64": 1})

    def test_only_the_kernel_outlasts_a_process(self):
        self.start(0, "first")
        self.map(0, 1, KERNEL, "vmlinux", (0, 0xFF, "do_syscall_64"))
        self.map(0, 2, JIT, "libc.so.6", (0, 0xFF, "read"))
        for time in (10, 20):
            self.trace.universal(time, 2, pid=7)
            self.start(time + 1)
        self.trace.cpu(60, KERNEL + 8, JIT + 8, pid=7)
        self.assertEqual(self.stacks(self.trace), {"?!?;do_syscall_64": 1})

    def test_ends_can_be_exclusive(self):
        symbols = [(0x100, 0x200, method("B")), (0, 0x100, method("A")), (0x200, 0x300, method("C"))]
        for order in (symbols, sorted(symbols)):
            self.trace = Nettrace(6, pid=None)
            self.map(0, 1, JIT, "/memfd:doublemapper", *order)
            offsets = (0, 0xFF, 0x100, 0x1FF, 0x200, 0x2FF)
            self.assertEqual(self.leaves(*(JIT + offset for offset in offsets)), {"A": 2, "B": 2, "C": 2})

    def test_inclusive_ends_keep_their_last_byte(self):
        self.map(0, 1, JIT, "libc.so.6", (0, 0xFF, "a"), (0x100, 0x100, "b"), (0x101, 0x1FF, "c"))
        self.assertEqual(self.leaves(JIT + 0xFF, JIT + 0x100, JIT + 0x1FF), {"a": 1, "b": 1, "c": 1})

    def test_methods_that_are_listed_at_one_address_get_no_name_but_aliases_do(self):
        self.map(0, 1, JIT, "jit", (0, 0x80, method("Freed")), (0, 0x80, method("Later")))
        self.map(0, 2, 2 * JIT, "libc", (0, 0x7F, "__read"), (0, 0x7F, "read"))
        self.assertEqual(self.leaves(JIT + 8, 2 * JIT + 8), {"jit!?": 1, "read": 1})

    def test_a_file_that_is_mapped_in_parts_counts_once_for_each_process(self):
        for pid, expected in ((7, "jit\n"), (8, "jit, in 2 processes\n")):
            self.start(0, pid=pid)
            for part in (1, 2, 3):
                self.map(0, part, part * JIT, "jit", pid=pid)
                self.trace.cpu(part, part * JIT, pid=pid)
            self.assertIn(expected, self.jitstack("modules", self.trace).out)
        (module,) = json.loads(self.jitstack("modules", "--json", self.trace).out)
        self.assertEqual([(use["pid"], use["frames"]) for use in module["processes"]], [(7, 3), (8, 3)])

    def test_symbols_and_perf_maps_give_tiers(self):
        tiers = {
            "MinOptJitted": "unoptimized",
            "Optimized": "optimized",
            "QuickJitted": "tier 0",
            "OptimizedTier1": "tier 1",
            "OptimizedTier1OSR": "OSR",
            "InstrumentedTier": "tier 0, instrumented",
            "InstrumentedTierOptimized": "tier 1, instrumented",
            "PreJIT": "precompiled",
        }
        symbols = [(0x100 * i, 0x100 * i + 0x80, method(tier, tier)) for i, tier in enumerate(tiers)]
        self.map(0, 1, JIT, "jit", *symbols)
        sampled, lines = Nettrace(), ""
        for i, (offset, _, name) in enumerate(symbols):
            self.trace.cpu(i, JIT + offset + 8, pid=7)
            sampled.sample(i, JIT + offset + 8)
            lines += f"{JIT + offset:x} 80 {name}\n"
        for words in ([self.trace], [sampled, "--perf-map", self.save(lines.encode(), "perf-100.map")]):
            report = self.jitstack("report", "--by-version", *words).out
            self.assertEqual(dict(re.findall(r"Program\.(\w+)\(\) \[(.*)\]", report)), tiers)
