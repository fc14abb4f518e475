"""One program in each form in which .NET ships: recorded from its start, killed, and named."""

import re
import subprocess
from collections import Counter
from pathlib import Path

from published import needs_publishing, publish
from shipped import Ranges, ShippedCase, plain, read_native_code, read_perf_map, without

SAMPLES = 700  # of the hot method


def mangled(frame):
    """The end of NativeAOT's symbol for a frame, but for type arguments and the number of an overload."""
    type, method = re.fullmatch(
        r".*?!(.*?)\.(\.c?ctor|[^.]*|(?:System|Microsoft)\..*)", plain(frame)
    ).groups()
    return re.sub(r"\W", "_", f"{type}__{method}")


@needs_publishing
class Forms(ShippedCase):
    def record_until_killed(self, form, **variables):
        recorder = self.launch(publish(form).program, options=("--sampler", "kernel"), **variables)
        pid = recorder.pid_of_program
        self.await_work(recorder.trace, SAMPLES)
        self.maps = Path(f"/proc/{pid}/maps").read_text()
        self.native_code = read_native_code(pid)
        self.rundown = None if form == "nativeaot" else self.ask_for_rundown(pid)
        closing_line = self.kill(recorder, pid)
        self.assertRegex(closing_line, r"The target died.* (99\.9\d|100\.00)% of managed frames named")
        self.check_calls(recorder.trace)
        self.check_hot_line(recorder.trace)
        return recorder.trace, pid

    def check_share(self, named, unnamed):
        self.assertGreater(named, 5 * SAMPLES)
        self.assertGreaterEqual(named / (named + unnamed.total()), 0.999, unnamed)

    def check(self, form):
        trace, pid = self.record_until_killed(
            form, DOTNET_PerfMapEnabled="3", DOTNET_PerfMapJitDumpPath=str(self.folder)
        )
        self.assertEqual(self.count(trace, "rundown:146"), 0, "the killed process gave its names itself")
        compiled = read_perf_map(self.folder / f"perf-{pid}.map")
        named, unnamed, unchecked = 0, Counter(), Counter()
        for (address, name), count in Counter(self.frames_with_addresses(trace)).items():
            method = compiled.at(address) or self.rundown.at(address)
            if self.native_code.at(address):
                continue
            if name.endswith("!?"):
                unnamed[method or f"{name} at {address:x}"] += count
            elif not method:  # the runtime does not list its precompiled calls into native code
                self.assertRegex(name, r"^System\.")
                unchecked[name] += count
            else:
                self.assertEqual(plain(name), method, f"at {address:x}")
                named += count
        self.assertLess(unchecked.total(), 0.01 * named, unchecked)
        self.check_share(named, unnamed)

    def test_framework_dependent(self):
        self.check("framework-dependent")

    def test_self_contained(self):
        self.check("self-contained")

    def test_single_file(self):
        self.check("single-file")

    def test_compressed_single_file(self):
        self.check("compressed")

    def test_readytorun(self):
        self.check("readytorun")

    def test_composite(self):
        self.check("composite")

    def test_trimmed(self):
        self.check("trimmed")

    def test_nativeaot(self):
        """The names come from the program's metadata, so its symbols are a second source."""
        program = publish("nativeaot").program
        trace, _ = self.record_until_killed("nativeaot")
        base = int(re.search(rf"^(\w+)-.* {re.escape(str(program))}$", self.maps, re.M)[1], 16)
        listing = subprocess.run(["nm", "-S", "-f", "sysv", f"{program}.dbg"], capture_output=True, text=True)
        rows = re.findall(r"^(\S*__\S*?) *\|(\w+)\|.*FUNC\|(\w+)\| *\|__managedcode$", listing.stdout, re.M)
        truth = Ranges(
            (base + int(start, 16), base + int(start, 16) + int(size, 16), symbol)
            for symbol, start, size in rows
        )
        named, unnamed = 0, Counter()
        for (address, name), count in Counter(self.frames_with_addresses(trace)).items():
            symbol = truth.at(address)
            if symbol and name.endswith("!?"):
                unnamed[symbol] += count
            elif symbol and "(" in name:
                short = re.sub(r"^System_(?=[A-Za-z0-9]+__)", "", mangled(name))  # as in "Double__Parse"
                self.assertRegex(without("<>", symbol), rf"(^|_){short}(_\d+)?$", name)
                named += count
            elif symbol:  # what the compiler adds is in no metadata
                self.assertRegex(name, r"Thunk|Shipped__Module___")
            else:
                self.assertNotIn("(", name)
        self.check_share(named, unnamed)
