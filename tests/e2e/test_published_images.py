"""Real images of each shipping form and processor, against Crossgen2's maps and the runtime's own lists."""

import json
import os
import re
from bisect import bisect_right
from pathlib import Path
from struct import pack

from clr import DYNAMIC, JITTED, utf16
from harness import CORPUS, driver, needs_corpus
from image_harness import ImageCase
from image_traces import Trace
from nettrace_builder import Nettrace
from published import HOT_LINE, SOURCE, needs_publishing, package, publish
from recording import Recording
from tools import DOTNET_TRACE, SDK

TARGETS = {"linux-arm64": ("linux", "arm64"), "win-x86": ("windows", "x86")}
MAP_LINE = re.compile(r"^0x(\w+) \| 0x(\w+) \|.*\| (\S+)  \(MethodWithGCInfo\)", re.MULTILINE)
PRIMITIVES = {"Boolean": "Bool", "SByte": "Int8", "Byte": "UInt8"}
BASE = 0x7000_0000


def libraries(target):
    return package(f"Microsoft.NETCore.App.Runtime.{target}") / f"runtimes/{target}/lib/net10.0"


def read_map(path):
    """{RVA: (size, symbol)}"""
    return {int(rva, 16): (int(size, 16), name) for rva, size, name in MAP_LINE.findall(path.read_text())}


def is_symbol_of(symbol, type_name, method):
    """A symbol is ASSEMBLY_TYPE<ARGUMENTS>__METHOD<ARGUMENTS>, in letters, digits and underscores, and with a
    number for an overload. A primitive type has a short name alone."""
    while "<" in symbol:
        symbol = re.sub("<[^<>]*>", "", symbol)
    owner, name = (re.sub(r"\W", "_", text) for text in (type_name.split("[")[0], method))
    short = owner.removeprefix("System_")
    found = re.fullmatch(r"(.*?)(_\d+)?", symbol)
    return any(
        text.endswith(f"__{name}")
        and ((start := text[: -len(name) - 2]).endswith(f"_{owner}") or start == PRIMITIVES.get(short, short))
        for text in (symbol, found[1])
    )


@needs_publishing
class Compiled(ImageCase):
    def check_against_map(self, image, map_file, has_constants=False):
        """On Arm64 a size in the map includes the constants that follow a method's code."""
        truth, methods = read_map(map_file), self.methods(image)
        self.assertGreater(len(truth), 15)
        self.assertEqual([m.rva for m in methods], sorted(truth))
        excess = [truth[m.rva][0] - m.size for m in methods]
        self.assertEqual(min(excess), 0)
        self.assertGreaterEqual(excess.count(0), len(excess) * (0.9 if has_constants else 1))
        wrong = [(m.names, truth[m.rva]) for m in methods if not is_symbol_of(truth[m.rva][1], *m.names[:2])]
        self.assertEqual(wrong[:5], [])

    def check_lines(self, image, pointer=8):
        """The calls in Round go through its lines, of which the compiler merges two into others."""
        methods = {method.names[1]: method for method in self.methods(image) if "Shop." in method.names[0]}
        round_, hot = methods["Round"], methods["Hot"]
        calls = sorted(self.return_addresses(image, range(round_.rva, round_.rva + round_.size)))
        (_, _, _, timestamp, size), *_ = self.dump("headers", image, kind="image")
        trace = Nettrace(pointer=pointer)
        noted = pack("<QII16x", BASE, int(size, 16), int(timestamp, 16)) + utf16(str(image))
        trace.event(0, "Jitstack", 2, payload=noted)
        for rva in [*calls, *range(hot.rva + 1, hot.rva + hot.size)]:
            trace.sample(1 + rva / 1e6, 0x1000, BASE + rva, tid=rva)
        found = {}
        for stack in self.folded(trace, "--lines", "--metric", "wall"):
            if line := re.search(r"Shipped\.cs:(\d+)", stack[2]):
                found[int(stack[1][8:-1])] = int(line[1])
        first = next(
            n for n, text in enumerate(SOURCE.read_text().splitlines(), 1) if "= Prices.Total(" in text
        )
        lines = [found[rva] for rva in calls if rva in found]
        self.assertEqual(list(dict.fromkeys(lines)), [first + n for n in (0, 1, 2, 3, 6)])
        self.assertIn(HOT_LINE, [line for rva, line in found.items() if rva not in calls])

    def test_published_forms(self):
        for form, name in (("readytorun", "Shipped.dll"), ("composite", "Shipped.r2r.dll")):
            with self.subTest(form):
                published = publish(form)
                (map_file,) = published.maps.glob("*.map")
                self.check_against_map(published.folder / name, map_file)
                self.check_lines(published.folder / name)

    def test_other_processors(self):
        crossgen = package("Microsoft.NETCore.App.Crossgen2.linux-x64") / "tools/crossgen2"
        program = publish("framework-dependent").folder
        for target, (system, machine) in TARGETS.items():
            channels = libraries(target) / "System.Threading.Channels.dll"
            for name, more in (("Shipped.dll", []), ("Both.r2r.dll", ["--composite", channels])):
                with self.subTest(target=target, image=name):
                    image = self.folder / f"{target}-{name}" / name
                    image.parent.mkdir()
                    image.with_name("Shipped.pdb").symlink_to(program / "Shipped.pdb")
                    options = [
                        "--targetos",
                        system,
                        "--targetarch",
                        machine,
                        "-r",
                        libraries(target) / "*.dll",
                    ]
                    self.execute(
                        [crossgen, program / "Shipped.dll", *more, *options, "-O", "--map", "-o", image]
                    )
                    self.check_against_map(image, image.with_suffix(".map"), machine == "arm64")
                    self.check_lines(image, pointer=4 if machine == "x86" else 8)

    def test_the_runtime_packs_of_other_processors(self):
        """They come without maps. The same source compiled for x64 tells what to expect."""
        name = "System.Text.RegularExpressions.dll"

        def greatest_offsets(image):
            pairs = zip(self.methods(image), self.il_maps(image), strict=True)
            return {m.names: max((il for _, il, _ in found.entries), default=0) for m, found in pairs}

        x64 = greatest_offsets(next(SDK.glob(f"shared/Microsoft.NETCore.App/10.*/{name}")))
        for target in TARGETS:
            with self.subTest(target):
                core = libraries(target) / "System.Private.CoreLib.dll"
                self.assertEqual([method for method in self.methods(core) if not method.names[1]], [])
                maps = self.il_maps(libraries(target) / name)
                self.assertEqual([m for m in maps if m.entries and m.entries[-1][0] > m.size], [])
                other = greatest_offsets(libraries(target) / name)
                self.assertGreater(len(other.keys() & x64.keys()), 0.9 * len(x64))
                self.assertGreater(len(other.items() & x64.items()), 0.8 * len(x64))


@needs_corpus
@needs_publishing
class WithoutTheProgram(ImageCase):
    """Traces of a single-file program, with only the installed runtime's copies of its DLLs at hand."""

    SYMBOLS = ("--symbols", SDK / "shared/Microsoft.NETCore.App")

    def test_killed(self):
        grades = self.info(CORPUS / "faults/single-file-killed.nettrace.xz", *self.SYMBOLS)["grades"]
        self.assertLess(grades["unnamed"], sum(grades.values()) / 1000)

    def test_with_a_rundown(self):
        words = (CORPUS / "faults/single-file-rundown.nettrace.xz", "--il")
        self.assertEqual(self.jitstack("report", *words, *self.SYMBOLS).err, "")
        with_dlls, without = (str(self.folded(*words, *more)).count("+IL_") for more in (self.SYMBOLS, ()))
        self.assertGreater(with_dlls, without)


@needs_publishing
class Recorded(Recording):
    @classmethod
    def build(cls, folder):
        return None

    def without_tiers(self):
        """Then precompiled code stays in use."""
        return {**self.environment, "DOTNET_TieredCompilation": "0"}

    def launch(self, form):
        target = self.spawn([publish(form).program], env=self.without_tiers())
        self.assertIn("ready", target.stdout.readline())
        return target

    def rundown_of(self, pid):
        """The precompiled methods that have run, by address."""
        trace = self.folder / f"rundown{pid}.nettrace"
        self.jitstack("collect", "-p", pid, "--sampler", "runtime", "--duration", "0.01", "-o", trace)
        return sorted({m[1:] for m in Trace(trace).methods if not m.flags & (JITTED | DYNAMIC)})

    def check_killed(self, form, attaches):
        trace, published = self.folder / f"{form}{attaches}.nettrace", publish(form)
        collect = [*DOTNET_TRACE, "collect", "-o", trace]
        if attaches:
            pid = self.launch(form).pid
            recorder = self.spawn([*collect, "-p", pid])
        else:
            recorder = self.spawn(
                [*collect, "--show-child-io", "--", published.program], env=self.without_tiers()
            )
            pid = next(int(line.split()[-1]) for line in recorder.stdout if re.search(r"ready \d+$", line))
            self.addCleanup(lambda: recorder.poll() is not None or os.kill(pid, 9))
        self.eventually(lambda: trace.exists() and sum(Trace(trace).samples.values()) > 1500, pause=0.3)
        truth = self.rundown_of(pid)
        os.kill(pid, 9)
        recorder.wait(timeout=60)

        self.environment["_NT_SYMBOL_PATH"] = (
            f"{published.folder};{SDK / 'shared'}" if form == "readytorun" else str(published.folder)
        )
        expected = {}
        for stack in Trace(trace).samples:
            for address in (address - (depth > 0) for depth, address in enumerate(stack)):
                start, size, _, _, names = truth[bisect_right(truth, (address + 1,)) - 1]
                if start <= address < start + size:
                    expected[address] = (start, f"{names[0]}.{names[1]}")
        asked = "".join(f"{pid} {address:x} 0.1\n" for address in expected).encode()
        lines = self.execute([driver("resolve_addresses"), trace], input=asked).out.splitlines()
        rows = (line.split("\t") for line in lines)
        found = [(int(start, 16), name.partition("!")[2].partition("(")[0]) for start, _, name in rows]
        self.assertGreater(len(expected), 10)
        self.assertEqual(dict(zip(expected, found, strict=True)), expected)

    def test_a_stock_trace_of_a_killed_program_is_named_from_its_published_files(self):
        for form, attaches in (
            ("readytorun", False),
            ("composite", False),
            ("composite", True),
            ("single-file", False),
        ):
            with self.subTest(form=form, attaches=attaches):
                self.check_killed(form, attaches)

    def test_collect_notes_the_assemblies_of_a_single_file_program(self):
        for form in ("single-file", "compressed"):
            target = self.launch(form)
            for sampler in ("runtime", "kernel"):
                with self.subTest(form=form, sampler=sampler):
                    recorder = self.record("-p", target.pid, "--sampler", sampler, "--rundown", "none")
                    self.await_samples(recorder.trace, "System.Number.FormatFloat")
                    recorder.terminate()
                    self.assertIn("frames named", self.finish(recorder))
                    lines = self.jitstack("events", recorder.trace, "--json", "--event", "Jitstack:Image").out
                    images = [json.loads(line)["fields"] for line in lines.splitlines()]
                    bases = {Path(image["FileName"]).name: int(image["ImageBase"], 16) for image in images}
                    self.assertLessEqual({"System.Private.CoreLib.dll", "System.Console.dll"}, bases.keys())
                    with open(f"/proc/{target.pid}/mem", "rb", buffering=0) as memory:
                        for base in bases.values():
                            self.assertEqual(os.pread(memory.fileno(), 2, base), b"MZ")
                    stacks = self.folded(recorder.trace, "--metric", "time")
                    inside = {stack: n for stack, n in stacks.items() if "FormatFloat" in str(stack)}
                    self.assertNotEqual(inside, {})
                    if sampler == "kernel":  # whose stacks are unwound through the assemblies
                        whole = sum(n for stack, n in inside.items() if "__libc_start_main" in str(stack))
                        self.assertGreater(whole, 0.9 * sum(inside.values()))
            target.kill()
