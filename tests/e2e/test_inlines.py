"""Inlined frames: the runtime's inline trees, checked against the IL."""

import json
import random
import re
from struct import pack

from clr import APP, JITTED, RUNTIME, Method
from harness import CORPUS, Case, needs_corpus, needs_runtimes
from image_builder import GUID, Image
from image_compilers import compile_csharp
from image_harness import dotnet_root
from nettrace_builder import Nettrace
from recording import Recording

PRIVATE = RUNTIME + "Private"
LOGICAL = CORPUS / "logical"
ONE_INT = b"\0\1\1\x08"
FRAME = re.compile(
    r".*?\.(\w+)\(.*\)(?:\+IL_0*(\w+))?(?: \[\w+\.cs:(\d+)\])?( \[inlined\])?",
)


def short(frame):
    """Name, +IL offset or :line, and a star if it is inlined."""
    match = FRAME.fullmatch(frame)
    if not match:
        return frame
    name, offset, line, mark = match.groups()
    return name + (f"+{int(offset, 16)}" if offset else "") + (f":{line}" if line else "") + "*" * bool(mark)


class InlinesCase(Case):
    def chains(self, *words):
        """{"Root;Inlinee*;Callee": count}, from the first frame named Root..."""
        found = {}
        for stack, count in self.folded(*words).items():
            chain = ";".join(short(frame) for frame in stack[2:] if ".EH." not in frame)
            if "Root" in chain:
                chain = chain[chain.index("Root") :]
                found[chain] = found.get(chain, 0) + count
        return found


class Program:
    """A DLL and a trace. `methods` is {name: [the names that it calls, or raw IL]}; a call has five bytes."""

    def __init__(self, methods, virtual=()):
        self.names, self.image, self.trace = list(methods), Image(), Nettrace()
        self.image.native_magic = None
        self.image.symbol_file("App.pdb")
        metadata = self.image.metadata
        metadata.type("Shop", "Program")
        for name, steps in methods.items():
            code = b"".join(map(self.instruction, steps)) + b"\x2a"
            rva = self.image.store(pack("<HHII", 0x3003, 8, len(code), 0) + code)[0]
            flags = 0x40 * (name in virtual)
            metadata.add(6, "I5H", rva, 0, flags, metadata.string(name), metadata.blob(ONE_INT), 1)
        self.trace.module(0, path="/nowhere/App.dll", pdb=(GUID, "App.pdb"))
        self.bodies, self.time = {}, 10
        for i, name in enumerate(methods):
            method = self.bodies[name] = Method(name, 0x10000 * (i + 1), flags=JITTED | 4 << 7)
            method.token = 0x06000001 + i
            self.trace.load(1, method)
            self.details(method.id, method.token)

    def instruction(self, step):
        if isinstance(step, bytes):
            return step
        if step in self.names:
            return pack("<BI", 0x28, 0x06000001 + self.names.index(step))
        return pack("<BI", 0x6F, 0x0A000000 + self.image.metadata.member_ref(step, ONE_INT))

    def details(self, method_id, token):
        self.trace.clr(1, RUNTIME, 72, 0, pack("<QQIIQ", method_id, 1, token, 0, APP))

    def tree(self, nodes, mappings, unlinked=(), chunk=40000, il_version=0, edit=bytes):
        """nodes: [(name, parent, IL offset of the call)] after Root. mappings: {offset: (node, IL offset)}"""
        nodes = [("Root", None, 0), *nodes]

        def first(parent, after):
            linked = (i for i, node in enumerate(nodes) if i > after and i not in unlinked)
            return next((i for i in linked if nodes[i][1] == parent), 0)

        data = pack("<II", len(nodes), len(mappings))
        for i, (name, parent, offset) in enumerate(nodes):
            sibling = 0 if i in unlinked else first(parent, i)
            data += pack("<QiII", self.bodies[name].id, offset, first(i, i), sibling)
        data = edit(data + b"".join(pack("<iIIB", il, node, at, 0) for at, (node, il) in mappings.items()))
        for index, start in enumerate(range(0, len(data), chunk)):
            part, place = data[start : start + chunk], index | (start + chunk >= len(data)) << 31
            head = pack("<HQQQII", 0, self.bodies["Root"].id, 0, il_version, place, len(part))
            self.trace.clr(1, PRIVATE, 189, 0, head + part)

    def sample(self, offset, callee=None):
        """At an instruction that ends at that offset of Root."""
        self.time += 1
        callees = [self.bodies[callee].inside] if callee else []
        self.trace.sample(self.time, *callees, self.bodies["Root"].start + offset)


def nested(**options):
    """Root > Outer > Inner > Sink, with the middle two inlined."""
    program = Program({"Root": ["Other", "Outer"], "Outer": [b"\0", "Inner"], "Inner": ["Sink"]} | LEAVES)
    mappings = {0x10: (0, 0), 0x20: (1, 0), 0x30: (2, 0), 0x40: (0, 10)}
    program.tree([("Outer", 0, 5), ("Inner", 1, 1)], mappings, **options)
    return program


LEAVES = {"Sink": [], "Other": []}
WHOLE = "Root;Outer*;Inner*;Sink"


class Built(InlinesCase):
    def words(self, program):
        (self.folder / "dlls").mkdir(exist_ok=True)
        self.save(program.image, "dlls/App.dll")
        return [self.save(program.trace), "--symbols", self.folder / "dlls"]

    def expanded(self, program, *words):
        return self.chains(*self.words(program), *words)

    def counts(self, program):
        return tuple(self.info(*self.words(program))["inlined_frames"].values())

    def test_a_return_address_belongs_to_its_call(self):
        for chunk in (40000, 7):
            program = nested(chunk=chunk)
            program.sample(0x08)
            program.sample(0x20, "Other")
            program.sample(0x30)
            program.sample(0x40, "Sink")
            expected = {"Root": 1, "Root;Other": 1, "Root;Outer*": 1, WHOLE: 1}
            self.assertEqual(self.expanded(program), expected)
            self.assertEqual(self.counts(program), (3, 0, 0))
        self.assertIn("Root+5;Outer+1*;Inner+0*;Sink", self.expanded(program, "--il"))

    def test_a_frame_that_cannot_have_made_the_call_is_left_out(self):
        program = nested()
        program.sample(0x38, "Other")
        program.sample(0x38, "Sink")
        self.assertEqual(self.expanded(program), {"Root;Other": 1, WHOLE: 1})
        self.assertEqual(self.counts(program), (2, 2, 0))
        self.assertRegex(self.jitstack("info", *self.words(program)).out, r"2  confirmed.*\n +2  left out")

    def test_an_inlined_call_is_not_made_unless_it_is_virtual(self):
        for virtual, chain in (((), "Root;Sink"), (("Sink",), "Root;Outer*;Sink")):
            program = Program({"Root": ["Outer", "Sink"], "Outer": ["Sink"]} | LEAVES, virtual)
            program.tree([("Outer", 0, 0), ("Sink", 1, 0)], {0: (1, 0)})
            program.sample(8, "Sink")
            self.assertEqual(self.expanded(program), {chain: 1})

    def test_a_callee_that_no_il_names_needs_a_delegate_or_a_tail_call(self):
        cases = [
            (["Other"], ["Invoke"], "Root;Outer*;Sink"),
            (["Invoke"], ["Other"], "Root;Sink"),
            ([], ["Other"], "Root;Outer*;Sink"),
            (["Other"], [], "Root;Sink"),
        ]
        for root, outer, chain in cases:
            program = Program({"Root": ["Outer", *root], "Outer": outer} | LEAVES)
            program.tree([("Outer", 0, 0)], {0: (1, 0)})
            program.sample(8, "Sink")
            self.assertEqual(self.expanded(program), {chain: 1})

    def test_a_frame_that_its_caller_never_calls_is_left_out(self):
        """The bytes of a call within an operand or a switch are no call."""
        hidden = pack("<BI", 0x28, 0x06000003)
        outer = [b"\x21" + hidden + bytes(3), pack("<BI", 0x45, 2) + hidden + bytes(3), b"\xfe\x09\x28\0"]
        for steps, chain in ((outer, "Root;Outer*"), ([*outer, "Inner"], "Root;Outer*;Inner*")):
            program = Program({"Root": ["Outer"], "Outer": steps, "Inner": []})
            program.tree([("Outer", 0, 0), ("Inner", 1, 1)], {0: (2, 0)})
            program.sample(8)
            self.assertEqual(self.expanded(program), {chain: 1})

    def test_unlinked_nodes_of_runtime_8(self):
        for unlinked in ({1}, {2}, {1, 2}):
            program = nested(unlinked=unlinked)
            program.sample(0x38, "Sink")
            self.assertEqual(self.expanded(program), {WHOLE: 1})

    def test_garbage_call_offsets_of_runtime_10(self):
        """Of two calls, not even one that the garbage points at is chosen."""
        program = Program({"Root": [b"\0", "Outer"], "Outer": ["Inner", "Inner"], "Inner": []})
        program.tree([("Outer", 0, -984946424), ("Inner", 1, 0)], {0: (2, 0)})
        program.sample(8)
        self.assertEqual(self.expanded(program, "--il"), {"Root+1;Outer*;Inner+0*": 1})

    def test_an_epilog_is_the_compiled_methods_own(self):
        program = nested()
        program.trace.il_map(1, program.bodies["Root"], {0: -2, 0x10: 0, 0x38: -3}, il_version=0)
        program.sample(0x38)
        program.sample(0x39)
        self.assertEqual(self.expanded(program), {"Root;Outer*;Inner*": 1, "Root": 1})

    def test_what_is_in_doubt_is_not_expanded(self):
        reused, twice = nested(), nested()
        reused.details(reused.bodies["Outer"].id, 0x06000005)
        twice.tree([("Other", 0, 0)], {0: (1, 0)})
        for program in (reused, twice, nested(il_version=1), nested(edit=lambda data: data + b"\0")):
            program.sample(0x38, "Sink")
            self.assertEqual(self.expanded(program), {"Root;Sink": 1})

    def test_without_the_dll_nothing_is_guessed(self):
        program = nested()
        program.sample(0x38, "Sink")
        self.assertEqual(self.chains(program.trace), {"Root;Sink": 1})
        self.assertEqual(self.info(program.trace)["inlined_frames"]["without_il"], 2)
        self.assertIn("folder of App.dll with --symbols", self.jitstack("report", program.trace).err)

    def test_rewritten_traces_keep_their_trees(self):
        program = nested()
        program.sample(0x38, "Sink")
        program.sample(0x38, "Sink")
        trace, *symbols = self.words(program)
        for i, words in enumerate(
            (
                ["trim", "--from", "0.005"],
                ["trim", "--from", "0.005", "--prune-rundown"],
                ["merge"],
                ["repair"],
            )
        ):
            out = self.folder / f"out{i}.nettrace"
            self.jitstack(words[0], trace, *words[1:], "-o", out)
            self.assertEqual(self.chains(out, *symbols), {WHOLE: 2}, words)

    def test_damaged_trees_give_only_chains_that_the_il_has(self):
        generator = random.Random(1)

        def damage(data):
            data = bytearray(data)
            data[8 + 4 * generator.randrange(16)] = generator.choice([0, 1, 2, 3, 255])
            data[generator.randrange(len(data))] = generator.randrange(4)
            return bytes(data)

        for _ in range(40):
            program = nested(edit=damage)
            program.sample(0x38, "Sink")
            self.assertIn(next(iter(self.expanded(program))), (WHOLE, "Root;Outer*;Sink", "Root;Sink"))


@needs_corpus
class Corpus(InlinesCase):
    TRACES = [LOGICAL / f"inlines-net{major}.nettrace.xz" for major in (8, 10)]

    def setUp(self):
        super().setUp()
        self.environment["_NT_SYMBOL_PATH"] = str(LOGICAL)

    def test_exceptions(self):
        for trace in self.TRACES:
            chains = self.chains(trace, "--metric", "exceptions", "--lines")
            self.assertGreaterEqual(chains["RootPlain:27;First:34*;Second:40*;Third:46*;Sink:18"], 10)
            self.assertGreaterEqual(chains["RootGeneric:91;Get:148*;Sink:18"], 10)
            events = self.jitstack("events", trace, "--json", "--stacks", "--event", "clr:Exception/Start")
            lines = events.out.splitlines()
            self.assertGreaterEqual(len(lines), 55)
            for event in map(json.loads, lines):
                truth = event["fields"]["ExceptionMessage"].split(";")
                names = [
                    short(frame).rstrip("*") for frame in reversed(event["stack"]) if ".EH." not in frame
                ]
                *callers, leaf = names[names.index(truth[0]) :]
                self.assertEqual([*callers, leaf], [*truth[: len(callers)], "Sink"])

    def test_samples_in_every_output(self):
        for trace in self.TRACES:
            chains = self.chains(trace)
            heavy, light = chains["RootWork;Mix*;Heavy*"], chains["RootWork;Mix*;Light*"]
            self.assertAlmostEqual(heavy / (heavy + light), 0.75, delta=0.05)
            self.assertRegex(self.jitstack("report", trace).out, r"Heavy.* \[inlined\]")
            for name in ("speedscope", "chromium", "firefox"):
                export = self.jitstack("convert", trace, "--format", name, "-o", "-").out
                self.assertIn("Heavy(unsigned int64) [inlined]", export)
            annotated = json.loads(self.jitstack("annotate", trace, "--method", "Heavy", "--json").out)
            [method] = [m for m in annotated["methods"] if m["name"].endswith(" [inlined]")]
            self.assertEqual(method["self"], heavy)
            self.assertEqual(max(method["versions"][0]["lines"], key=lambda line: line["self"])["line"], 107)

    def test_pruning_keeps_the_chains(self):
        trace, out = self.TRACES[0], self.folder / "pruned.nettrace"
        self.jitstack("trim", trace, "--prune-rundown", "-o", out)
        self.assertEqual(self.folded(out, "--lines"), self.folded(trace, "--lines"))


SOURCE = """using System; using System.Runtime.CompilerServices;
static class Live {
    static int total;
    [MethodImpl(MethodImplOptions.NoInlining)] static void Sink() { if (total > 0) throw new Exception(); }
    [MethodImpl(MethodImplOptions.AggressiveInlining)] static void Inner() {
        total++;
        Sink();
        total++;
    }
    [MethodImpl(MethodImplOptions.NoInlining)] static void Root() {
        total++;
        Inner();
    }
    static void Main() { try { Root(); } catch (Exception) { } }
}"""


@needs_runtimes
class Live(InlinesCase):
    def test_a_launched_command(self):
        (self.folder / "Live.cs").write_text(SOURCE)
        program = compile_csharp(self, [self.folder / "Live.cs"], "-optimize")
        self.environment |= {"DOTNET_TieredCompilation": "0", "DOTNET_RichDebugInfo": "0"}
        for sampler in ("auto", "runtime"):
            trace = self.folder / f"{sampler}.nettrace"
            words = ["--profile", "inlines,contention", "--sampler", sampler, "-o", trace]
            done = self.jitstack("collect", *words, "--", dotnet_root(10) / "dotnet", program)
            self.assertNotIn("inlined", done.err)
            chains = self.chains(trace, "--metric", "exceptions", "--lines")
            self.assertEqual(chains, {"Root:12;Inner:7*;Sink:4": 1})


@needs_runtimes
class Attached(Recording):
    def test_it_says_what_cannot_be_had(self):
        words = ["--profile", "inlines", "--duration", "0.2", "-o", self.folder / "attached.nettrace"]
        done = self.jitstack("collect", "-p", self.start().pid, *words)
        self.assertRegex(done.err, r"inlined methods may be missing[^$]*DOTNET_RichDebugInfo=1")
