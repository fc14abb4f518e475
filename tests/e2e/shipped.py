"""Records Shipped.cs, and knows from sources other than jitstack what its stacks must be."""

import bisect
import json
import os
import re
import signal
import struct
from collections import Counter, defaultdict
from pathlib import Path

from harness import JITSTACK, driver, parse_folded
from published import HOT_LINE
from recording import Recording

NAMESPACE = "Shop.Back_Office."
CALLERS_OF_HOT = {
    ("Prices.Total",),
    ("Shelf`1.Count", "Shelf`1+Slot.Weigh"),
    ("Prices.Apply", "Program+<>c.<Round>b__3_0"),
    ("Order_Book.Fill_Async", "Order_Book+<Fill_Async>d__0.MoveNext"),
    ("Prices.Convert", "Prices.<Convert>g__Step|3_0"),
}


def without(brackets, text):
    pattern = "{0}[^{0}{1}]*{1}".format(*map(re.escape, brackets))
    while (shorter := re.sub(pattern, "", text)) != text:
        text = shorter
    return text


def plain(frame):
    """ "Module!Type`1.Method" for a frame's name."""
    return without("[]", frame.split("(")[0])


def own_methods(stack):
    return tuple(
        plain(frame).split(NAMESPACE)[1] for frame in stack if frame.startswith("Shipped!" + NAMESPACE)
    )


class Ranges:
    def __init__(self, rows):
        """Each row is a start, an end and a value."""
        self.rows = sorted(rows)

    def at(self, address):
        place = bisect.bisect_left(self.rows, (address + 1,))
        return self.rows[place - 1][2] if place and address < self.rows[place - 1][1] else None


def read_perf_map(path):
    """The runtime's own list of the methods that it compiled, and of its stubs."""
    rows = []
    for start, size, name in re.findall(r"^(\w+) (\w+) (.*)\n", path.read_text(), re.M):
        method = re.search(r"\[([\w.]+)\] ([^ ]*?)::([^(]*)\(", name)
        name = plain("{}!{}.{}".format(*method.groups())) if method else "stub"
        rows.append((int(start, 16), int(start, 16) + int(size, 16), name))
    return Ranges(rows)


def read_native_code(pid):
    """Where ELF files have their code. A single-file program has its assemblies after that."""
    rows = []
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, rights, offset, _, _, *path = line.split(maxsplit=5)
        start, end = (int(part, 16) for part in span.split("-"))
        if path == ["[vdso]"]:
            rows.append((start, end, True))
        elif "x" in rights and path and os.path.isfile(path[0]):
            with open(path[0], "rb") as file:
                head = file.read(4096)
            count = struct.unpack_from("<H", head, 56)[0] if head.startswith(b"\x7fELF") else 0
            segments = (struct.unpack_from("<8xQ16xQ", head, 64 + 56 * i) for i in range(count))
            if any(int(offset, 16) < at + size for at, size in segments):
                rows.append((start, end, True))
    return Ranges(rows)


class ShippedCase(Recording):
    @classmethod
    def build(cls, folder):
        return None

    def begin(self, *words, **options):
        """Gives the recorder. Skips the test if the kernel will not sample."""
        self.saved += 1
        trace = self.folder / f"recording{self.saved}.nettrace"
        recorder = self.spawn([JITSTACK, "collect", "-o", trace, *words], **options)
        recorder.trace = trace
        while (line := recorder.stderr.readline()).startswith("Waiting"):
            pass
        if "it needs" in line:
            self.skipTest(line.strip())
        self.assertRegex(line, "^Recording")
        return recorder

    def launch(self, *command, options=(), **variables):
        """The recorder's `pid_of_program` has begun its work."""
        environment = {**self.environment, **variables}
        recorder = self.begin("--show-child-io", *options, "--", *command, env=environment)
        recorder.pid_of_program = self.await_ready(recorder)
        return recorder

    def await_ready(self, process):
        pid = int(re.fullmatch(r"ready (\d+)\n", process.stdout.readline())[1])
        self.addCleanup(self.kill_if_running, pid)
        return pid

    def kill_if_running(self, pid):
        try:
            if f"TMPDIR={self.folder}\0".encode() in Path(f"/proc/{pid}/environ").read_bytes():
                os.kill(pid, signal.SIGKILL)
        except (FileNotFoundError, ProcessLookupError):
            pass

    def await_work(self, trace, count, method="Prices.Hot"):
        def has_enough():
            words = ("--format", "folded", "--metric", "samples", "-o", "-")
            done = self.jitstack("convert", trace, *words, status=(0, 1))
            return sum(n for stack, n in parse_folded(done.out).items() if method in ";".join(stack)) >= count

        self.eventually(has_enough, pause=0.5)

    def kill(self, recorder, pid):
        """Gives the recorder's closing line."""
        os.kill(pid, signal.SIGKILL)
        return self.finish(recorder, status=128 + signal.SIGKILL if "--" in recorder.args else 0)

    def ask_for_rundown(self, pid):
        """The runtime's list of the methods that have run, precompiled ones too, in a trace of its own."""
        trace = self.folder / "rundown.nettrace"
        options = "--profile", "none", "--rundown", "end", "--duration", "1ms"
        self.jitstack("collect", "-p", pid, "-o", trace, *options)
        listed = self.jitstack("events", trace, "--json", "--event", "rundown:144", "--event", "rundown:154")
        events = [json.loads(line)["fields"] for line in listed.out.splitlines()]
        modules = {e["ModuleID"]: Path(e["ModuleILPath"]).stem for e in events if "ModuleILPath" in e}
        rows = []
        for e in (e for e in events if "MethodName" in e):
            start = int(e["MethodStartAddress"], 16)
            name = f"{modules.get(e['ModuleID'])}!{e['MethodNamespace']}.{e['MethodName']}"
            rows.append((start, start + e["MethodSize"], plain(name)))
        return Ranges(rows)

    def frames_with_addresses(self, trace):
        """For each frame of each sample: an address inside its instruction, and its name."""
        addresses = defaultdict(list)
        for line in self.execute([driver("stack_addresses"), trace]).out.splitlines():
            tid, *stack = line.split()
            addresses[int(tid)].append([int(address, 16) for address in stack])
        listed = self.jitstack(
            "events", trace, "--json", "--stacks", "--event", "Microsoft-DotNETCore-SampleProfiler"
        )
        for event in map(json.loads, listed.out.splitlines()):
            follows_call = False
            stack = addresses[event["tid"]].pop(0) if event.get("stack") else []
            for address, name in zip(stack, event.get("stack") or [], strict=True):
                if 0x1000 < address < 1 << 63:  # neither the kernel's, nor a label such as [compiling]
                    yield address - follows_call, name
                follows_call |= address < 1 << 63

    def check_calls(self, trace, *words):
        """Every stack of the hot method is one that the program has, and it has them all."""
        wanted = {("Program.Main", "Program.Round", *callers, "Prices.Hot") for callers in CALLERS_OF_HOT}
        chains = Counter()
        for stack, count in self.folded(trace, *words).items():
            if "Prices.Hot" in own_methods(stack):
                chains[own_methods(stack)] += count
        self.assertLessEqual(wanted, set(chains))
        cut = {chain[start:] for chain in wanted for start in range(1, len(chain))}
        self.assertLessEqual(set(chains), wanted | cut)
        self.assertLess(sum(chains[chain] for chain in cut), 0.01 * chains.total())

    def check_hot_line(self, trace, *words):
        with_line = total = 0
        for stack, count in self.folded(trace, "--lines", *words).items():
            for frame in stack:
                total += count * ("Prices.Hot(" in frame)
                with_line += count * ("Prices.Hot(" in frame and frame.endswith(f"[Shipped.cs:{HOT_LINE}]"))
        self.assertGreater(with_line, 0.95 * total)
