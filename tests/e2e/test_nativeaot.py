"""Recording and reading a real NativeAOT program, with and without a diagnostics socket."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from harness import driver, needs_judge, samples_with
from published import HOT_LINE, needs_publishing, publish
from shipped import NAMESPACE, ShippedCase, own_methods, without


def allow_few_files():
    """This makes the kernel's sampler fail as it does for a user without the privilege."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))


@needs_publishing
class NativeAot(ShippedCase):
    def setUp(self):
        super().setUp()
        self.program = publish("nativeaot").program

    def copy(self, folder, *names):
        (self.folder / folder).mkdir()
        for name in names:
            shutil.copy(self.program.with_name(name), self.folder / folder)
        return self.folder / folder / "Shipped"

    def record_briefly(self, *command, **variables):
        recorder = self.launch(*command, **variables)
        self.await_work(recorder.trace, 150)
        self.kill(recorder, recorder.pid_of_program)
        return recorder.trace

    def script(self, text):
        path = self.folder / "start.sh"
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path


class Recordings(NativeAot):
    def test_a_short_program_is_seen_from_its_start(self):
        recorder = self.begin("--rate", 5000, "--", self.program, 0)
        self.assertRegex(self.finish(recorder), "The target exited.*100.00% of managed frames named")
        self.assertGreater(samples_with(self.folded(recorder.trace), NAMESPACE + "Prices.Hot"), 0)
        # Nothing is charged for the time until the recorder notices the end.
        unexplained = sum(
            ns for stack, ns in self.folded(recorder.trace, "--metric", "cpu").items() if not stack[2:]
        )
        self.assertLess(unexplained, 30e6)
        self.assertEqual(self.jitstack("report", "--strict", recorder.trace).err, "")

    def test_a_short_program_that_is_found_on_the_path(self):
        self.environment["PATH"] += f":{self.program.parent}"
        recorder = self.begin("--rate", 5000, "--", self.program.name, 0)
        self.finish(recorder)
        self.assertGreater(samples_with(self.folded(recorder.trace), NAMESPACE + "Prices.Hot"), 0)

    def test_a_program_that_cannot_be_loaded_is_explained(self):
        program = self.copy("app", "Shipped")
        program.write_bytes(program.read_bytes().replace(b"/ld-linux", b"/no-linux"))
        self.assertRegex(self.error("collect", "--", program, cwd=self.folder), "cannot run .*No such file")

    def test_attaching_shows_the_waits_that_began_before(self):
        target = self.spawn([self.program])
        self.await_ready(target)
        listed = {process["pid"]: process for process in json.loads(self.jitstack("ps", "--json").out)}
        self.assertEqual((listed[target.pid]["name"], listed[target.pid]["socket"]), ("Shipped", None))
        recorder = self.begin("-p", target.pid)
        self.await_work(recorder.trace, 300)
        recorder.send_signal(signal.SIGINT)
        self.finish(recorder)
        self.assertIsNone(target.poll())
        self.check_calls(recorder.trace)
        waits = {
            (own_methods(stack), stack[-1]) for stack in self.folded(recorder.trace, "--metric", "blocked")
        }
        self.assertIn((("Program.Nap",), "[blocked: sleep]"), waits)
        self.assertIn((("Program.Idle",), "[blocked: event]"), waits)

        mine = {frame for stack in self.folded(recorder.trace, "--my-code") for frame in stack[2:]}
        self.assertIn(f"Shipped!{NAMESPACE}Prices.Format(int64)", mine)
        self.assertEqual([frame for frame in mine if NAMESPACE not in frame and "!" in frame], [])

    def test_attaching_by_name_until_it_exits(self):
        program = self.copy("app", "Shipped").rename(self.folder / f"Aot{os.getpid()}")
        target = self.spawn([program])
        self.await_ready(target)
        # At this rate the kernel's ring outlasts a recorder that is held up for two seconds.
        recorder = self.begin("-n", program.name, "--rate", 100)
        self.await_work(recorder.trace, 10)
        target.kill()
        self.assertRegex(self.finish(recorder), "The target died.* no events lost")
        info = self.info(recorder.trace)
        self.assertEqual((info["ending"], info["complete"]), ("died", True))
        self.assertNotIn("last 0.1 s", self.jitstack("info", recorder.trace).out)

    def test_a_command_is_ended_after_the_duration(self):
        recorder = self.launch(self.program, options=("--duration", "0.3"))
        self.finish(recorder)
        self.assertFalse(Path(f"/proc/{recorder.pid_of_program}").exists())

    def test_behind_a_script(self):
        for text in (f"sleep 0.2; exec {self.program}", f"sleep 0.2; {self.program}; exit $?"):
            with self.subTest(text):
                self.check_calls(self.record_briefly(self.script(text)))

    def test_a_script_that_starts_a_runtime_late_is_still_awaited(self):
        trace = self.record_briefly(self.script(f"sleep 2.5; exec {publish('framework-dependent').program}"))
        self.assertGreater(self.count(trace, "clr:143"), 0)

    def test_what_cannot_be_recorded_is_explained(self):
        output = self.folder / "refused.nettrace"
        for words, options, text in (
            ((), {"preexec_fn": allow_few_files}, "only the kernel can sample it, but it needs"),
            (("--sampler", "runtime"), {}, "neither events nor a sampler"),
            (("--profile", "gc-verbose"), {}, "neither events nor a sampler"),
        ):
            said = self.error("collect", "-o", output, *words, "--", self.program, **options)
            self.assertRegex(said, f"NativeAOT program has no diagnostics socket.*{text}.*EventSourceSupport")
            self.assertFalse(output.exists())


class WithSocket(NativeAot):
    def setUp(self):
        super().setUp()
        self.program = publish("nativeaot-eventpipe").program

    def test_samples_and_events(self):
        recorder = self.launch(self.program, options=("--profile", "cpu,gc-verbose"))
        self.await_work(recorder.trace, 500)
        self.kill(recorder, recorder.pid_of_program)
        self.check_calls(recorder.trace)
        self.assertGreater(self.count(recorder.trace, "clr:GC/AllocationTick"), 0)

    def test_its_own_sampler_serves_without_privilege(self):
        trace = self.folder / "own.nettrace"
        done = self.jitstack("collect", "-o", trace, "--", self.program, 0.5, preexec_fn=allow_few_files)
        self.assertIn("Using the runtime's sampler", done.err)
        self.assertRegex(done.out, r"(99\.\d\d|100\.00)% of frames named")
        stacks = self.folded(trace, "--no-symbols")
        self.assertIn(
            ("Program.Main", "Program.Round", "Prices.Total", "Prices.Hot"), map(own_methods, stacks)
        )

    def test_with_its_diagnostics_turned_off(self):
        self.check_calls(self.record_briefly(self.program, DOTNET_EnableDiagnostics="0"))
        self.check_calls(self.record_briefly("env", "-u", "DOTNET_DiagnosticPorts", self.program))


class Reading(NativeAot):
    def test_a_stripped_program_on_another_machine(self):
        program = self.copy("app", "Shipped")
        trace = self.record_briefly(program)
        before = self.folded(trace)
        shutil.rmtree(program.parent)
        self.assertEqual(self.folded(trace), before)
        self.check_calls(trace)
        self.assertIn(".dbg", self.jitstack("report", "--lines", trace).err)
        for names in (["Shipped.dbg"], ["Shipped", "Shipped.dbg"]):
            self.check_hot_line(trace, "--symbols", self.copy(f"{len(names)}", *names).parent)
        other_build = publish("nativeaot-eventpipe").folder
        self.assertNotIn("Shipped.cs", str(self.folded(trace, "--lines", "--symbols", other_build)))

    def test_annotate_and_exports(self):
        trace = self.record_briefly(self.program)
        text = self.jitstack("annotate", trace, "--method", "Prices.Hot").out
        self.assertRegex(text, rf"\d+ +\d+ \| +{HOT_LINE} +for .*// the hot line")
        self.assertIn("no checksum", text)
        profile = json.loads(
            self.jitstack("convert", trace, "--lines", "--format", "speedscope", "-o", "-").out
        )
        self.assertIn(f"Shipped.cs:{HOT_LINE}", json.dumps(profile["shared"]["frames"]))
        readable = self.jitstack("report", trace, "-n", 0, "--my-code").out
        for name in (
            "Shelf<T>.Slot.Weigh(long)",
            "Order_Book.Fill_Async(long) async",
            "Program.Round.lambda",
        ):
            self.assertIn(name, readable)

        old = self.copy("old", "Shipped", "Shipped.dbg")
        os.utime(old.with_suffix(".dbg"), (1, 1))
        text = self.jitstack("annotate", trace, "--method", "Prices.Hot", "--symbols", old.parent).out
        self.assertIn("it changed after the program was built", text)
        self.assertNotIn("the hot line", text)

    @needs_judge
    def test_perfview_has_the_names(self):
        stacks = self.judge_folded(self.record_briefly(self.program))
        self.assertRegex(str(stacks), r"Prices(\.|::)Hot")

    @unittest.skipUnless(shutil.which("perf"), "no perf; run scripts/setup readers")
    def test_perf_data(self):
        path = self.folder / "perf.data"
        options = "-N", "-e", "cpu-clock", "-F", 1000, "-m", "16M", "--call-graph", "dwarf,4096"
        done = self.execute(["perf", "record", *options, "-o", path, self.program, 1], status=(0, 255))
        if done.returncode:
            self.skipTest(f"perf cannot record here: {done.err[:300]}")
        self.check_calls(path)
        self.check_hot_line(path)
        self.assertRegex(self.jitstack("report", path, "--my-code").out, r"Prices\.Format")

    @unittest.skipUnless(shutil.which("llvm-symbolizer"), "no llvm; run scripts/setup readers")
    def test_every_method_against_its_symbol_and_llvm(self):
        debug_file = f"{self.program}.dbg"
        listing = self.execute(["nm", "-S", "-f", "sysv", debug_file]).out
        rows = re.findall(r"^([^_\s]\S*__\S*?) *\|(\w+)\|.*FUNC\|(\w+)\| *\|__managedcode$", listing, re.M)
        last_bytes = "".join(f"{int(start, 16) + int(size, 16) - 1:#x}\n" for _, start, size in rows).encode()
        names = self.execute([driver("elf_dump"), "file", self.program], input=last_bytes).out.splitlines()
        simple_types = {"Boolean": "Bool", "Byte": "UInt8", "SByte": "Int8"}
        named = 0
        for (symbol, start, size), line in zip(rows, names, strict=True):
            method = re.fullmatch(r"(\w+) (\w+) .* \[\S+\] (.*?)(?:\[.*\])?::(.*?)\(.*", line)
            if method:
                self.assertEqual([int(n, 16) for n in (start, size)], [int(method[i], 16) for i in (1, 2)])
                type = method[3].removeprefix("System.")
                wanted = re.sub(r"\W", "_", f"{simple_types.get(type, type)}__{method[4]}")
                self.assertRegex(without("<>", symbol), rf"(^|_){wanted}(_\d+)?$")
                named += 1
            else:
                self.assertRegex(symbol, "Thunk|GetFieldHelper|<unbox>|_Module_|<.*>__", "it has no name")
        self.assertGreater(named, 0.85 * len(rows))

        ours = self.execute([driver("elf_dump"), "lines", debug_file], input=last_bytes).out.splitlines()
        theirs = subprocess.run(
            ["llvm-symbolizer", "--no-inlines", "--functions=none", f"--obj={debug_file}"],
            input=last_bytes,
            capture_output=True,
        ).stdout.decode()
        pairs = zip(ours, (line.rsplit(":", 1)[0] for line in theirs.splitlines() if line), strict=True)
        pairs = [pair for pair in pairs if pair[0] != "?"]
        self.assertGreater(len(pairs), 0.8 * len(rows))
        self.assertEqual([pair for pair in pairs if pair[0] != pair[1]], [])
