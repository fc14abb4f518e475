"""Real and given traces on which a name or a verdict is easily wrong."""

import json
from collections import Counter
from pathlib import Path
from struct import pack

from clr import DYNAMIC, JITTED, Method, utf16
from etl_builder import IMAGE_ID, PID, Etl, app_trace
from harness import (
    CORPUS,
    Case,
    frame_counts,
    needs_corpus,
    needs_dotnet,
    needs_judge,
    needs_runtimes,
    recorded,
    samples_with,
)
from nettrace_builder import Nettrace
from tools import DOTNET, DOTNET_TRACE, RUNTIMES, SDK

KILLED = ("killed-net3", "killed-net8", "killed-net10", "noentry-net10")
DLLS = ["--symbols", RUNTIMES, "--symbols", SDK / "shared"]
FAULTS = CORPUS / "faults"


def named(stacks):
    """How often each method is a frame, whatever its module."""
    methods = Counter()
    for frame, count in frame_counts(stacks).items():
        if not frame.endswith("!?"):
            methods[frame.split("!", 1)[1]] += count
    return methods


@needs_corpus
class KilledProcesses(Case):
    def frames(self, *words):
        """The method of each frame of each event, in order."""
        listed = self.jitstack("events", "--json", "--stacks", "--provider", "sampler", *words).out
        return [f.split("!", 1)[1] for line in listed.splitlines() for f in json.loads(line).get("stack", [])]

    def assert_no_wrong_name(self, name, *options):
        main, truth = recorded(f"{name}.main", f"{name}.truth")
        alone, true = self.frames(main, *options), self.frames(main, truth, *options)
        self.assertEqual([(a, b) for a, b in zip(alone, true, strict=True) if a not in (b, "?")], [], name)
        return sum(frame != "?" for frame in alone)

    def test_a_main_file_alone_gives_no_wrong_name(self):
        for name in KILLED:
            self.assertGreater(self.assert_no_wrong_name(name), 500)

    @needs_runtimes
    def test_nor_does_it_with_the_dlls(self):
        for name in KILLED:
            with_dlls = self.assert_no_wrong_name(name, *DLLS)
            self.assertGreater(with_dlls, self.assert_no_wrong_name(name) + 1000, name)

    @needs_judge
    @needs_runtimes
    def test_repair_writes_no_wrong_name(self):
        for name in KILLED:
            main, truth = recorded(f"{name}.main", f"{name}.truth")
            for index, options in enumerate(((), DLLS)):
                repaired = self.folder / f"{name}-{index}.nettrace"
                self.jitstack("repair", main, "-o", repaired, *options)
                judged = named(self.judge_folded(repaired))
                self.assertGreater(judged.total(), 500)
                self.assertEqual(judged - named(self.folded(main, truth, *options)), {}, name)


@needs_dotnet
class FreedDynamicMethods(Case):
    def record(self, *options):
        program = self.compile(Path(__file__).with_name("Dynamic.cs"))
        trace = self.folder / "dynamic.nettrace"
        self.execute([*DOTNET_TRACE, "collect", "-o", trace, *options, "--", DOTNET, program])
        stacks = self.folded(trace)
        return trace, [samples_with(stacks, f"dynamicClass.Step{i}") for i in range(6)]

    def test_with_samples_alone_none_is_named(self):
        trace, counts = self.record("--profile", "dotnet-sampled-thread-time")
        self.assertEqual(counts, [0] * 6)
        self.assertGreater(self.causes(trace)["ambiguous"], 0)

    @needs_judge
    def test_nor_does_perfview_name_one_after_a_repair(self):
        trace, _ = self.record("--profile", "dotnet-sampled-thread-time")
        repaired = self.folder / "repaired.nettrace"
        self.jitstack("repair", trace, "-o", repaired)
        self.assertGreater(samples_with(self.judge_folded(trace), "dynamicClass.Step5"), 0)
        self.assertEqual(samples_with(self.judge_folded(repaired), "dynamicClass.Step5"), 0)
        self.assertEqual(self.folded(repaired), self.folded(trace))

    def test_with_the_default_profile_each_has_its_own_samples(self):
        trace, counts = self.record()
        self.assertGreater(min(counts), 0)
        self.assertNotIn("ambiguous", self.causes(trace))


@needs_corpus
class GivenFaults(Case):
    def test_first_byte(self):
        self.assertEqual(self.stacks(FAULTS / "first-byte.nettrace", "--event", "Other"), {"Entered": 1})

    def test_switch_tie(self):
        self.assertEqual(
            self.stacks(FAULTS / "switch-tie.etl", "--event", "kernel:36"), {"svc!?;ntoskrnl!?": 1}
        )

    def test_empty_name(self):
        self.assertEqual(self.info(FAULTS / "mono-shaped.nettrace")["frames"]["module_only"], 1)

    def test_a_file_that_a_killed_runtime_never_filled(self):
        shown = self.jitstack("info", FAULTS / "env-killed-net8.nettrace").out
        self.assertIn("DOTNET_EventPipeOutputStreaming=1", shown)
        self.assertNotIn("no .NET", shown)

    def test_a_process_goes_by_its_dll_and_by_its_program(self):
        for name in ("App", "dotnet"):
            [process] = self.info(FAULTS / "container.nettrace.xz", "--process", name)["processes"]
            self.assertEqual((process["name"], process["samples"]), ("App", 693))

    def test_native_code_of_linux_gets_advice_for_linux(self):
        groups = self.info(FAULTS / "v6-perf-samples.nettrace.xz")["unnamed"]
        [advice] = [group["advice"] for group in groups if group["cause"] == "native_without_symbols"]
        self.assertIn("ELF", advice)
        self.assertNotIn("PDB", advice)

    @needs_dotnet
    def test_dlls_name_a_linux_traces_precompiled_code_and_repair_keeps_that(self):
        trace, repaired = FAULTS / "v6-perf-samples.nettrace.xz", self.folder / "repaired.nettrace"
        named = self.folded(trace, "--symbols", SDK / "shared")
        self.assertNotIn("system.private.corelib!?", frame_counts(named))
        self.assertIn("system.private.corelib!?", frame_counts(self.folded(trace)))
        self.jitstack("repair", trace, "--symbols", SDK / "shared", "-o", repaired)
        self.assertEqual(self.folded(repaired, "--no-symbols"), named)


class ImageIdentities(Case):
    def test_one_of_another_file_at_the_same_address_is_not_taken(self):
        for size, timestamp, expected in ((0x10000, 7, 1), (0x20000, 7, 0), (0x10000, 8, 0)):
            trace = app_trace()
            trace.classic(
                1, IMAGE_ID, 0, trace.pointers(0x400000, size) + pack("<II", PID, timestamp) + utf16("a.dll")
            )
            trace.image_pdb(1, 0x400000, bytes(range(16)), "a.pdb")
            trace.image(5, "b.dll", 0x400000, timestamp=7)
            [process] = self.info(trace)["processes"]
            self.assertEqual(process["images_with_pdb_identity"], expected)


class JitEventsThatWereAskedFor(Case):
    QUIET = Method("Quiet", 0x20000, flags=JITTED | DYNAMIC)
    SIGNS = (
        lambda trace, time: trace.event(time, "Jitstack", 3, payload=utf16("App") + pack("<I", 1)),
        lambda trace, time: trace.event(
            time, "Jitstack", 2, payload=pack("<QI20x", 1 << 30, 9) + utf16("/A.dll")
        ),
        lambda trace, time: trace.load(time, Method("Other", 0x90000)),
    )

    def quiet(self, sign):
        trace = Nettrace()
        sign(trace, 1)
        trace.rundown(2, [self.QUIET])
        trace.sample(10, self.QUIET.inside)
        return trace

    def rewritten(self, *words):
        self.saved += 1
        output = self.folder / f"rewritten{self.saved}.nettrace"
        self.jitstack(*words, "-o", output)
        return output

    def assert_survives(self, expected, *traces):
        self.assertEqual(self.stacks(*traces), expected)
        for command in (("merge",), ("repair",), ("trim", "--from", 0.005, "--prune-rundown")):
            output = self.rewritten(*command, *traces)
            self.assertEqual(self.stacks(output), expected, command)
            self.assertEqual(self.stacks(self.rewritten("repair", output)), expected, command)

    def sampled_at(self, time):
        trace = Nettrace()
        trace.sample(time, self.QUIET.inside)
        return trace

    def test_they_name_a_dynamic_method_although_none_came(self):
        for sign in self.SIGNS:
            self.assert_survives({"Quiet": 1}, self.quiet(sign))

    def test_not_if_they_were_off_or_events_were_lost(self):
        off = self.quiet(
            lambda trace, time: trace.event(time, "Jitstack", 3, payload=utf16("App") + bytes(4))
        )
        lossy = self.quiet(self.SIGNS[0])
        lossy.lose(3)
        lossy.sample(11, 0x1000)
        for trace in (off, lossy):
            self.assertNotIn("Quiet", self.stacks(trace))

    def test_they_do_not_vouch_for_the_time_of_another_file(self):
        for sign in self.SIGNS:
            traces = (self.quiet(sign), self.sampled_at(500))
            self.assert_survives({"Quiet": 1, "?!?": 1}, *traces)
            self.assert_survives(
                {"Quiet": 1, "?!?": 2}, self.rewritten("merge", *traces), self.sampled_at(900)
            )


class WhatTheRecorderNoted(Case):
    def ended(self, cause, abandoned=0, status=-1):
        trace = Nettrace()
        trace.sample(1, 0x1000)
        trace.event(2, "Jitstack", 4, payload=pack("<IIIiI", cause, abandoned, 0, status, 0))
        return trace

    def test_the_ending_is_in_the_verdict(self):
        for trace, ending, complete, words in (
            (self.ended(2), "stopped", True, "Health:   complete"),
            (self.ended(1, abandoned=1), "stopped", False, "without the last events"),
            (self.ended(5, status=3), "exited", True, "exited with status 3"),
            (self.ended(6), "died", False, "killed or crashed"),
            (self.ended(4), "recorder_failed", False, "recorder failed"),
            (self.ended(99), None, True, "Health:   complete"),
        ):
            info = self.info(trace)
            self.assertEqual((info["ending"], info["complete"]), (ending, complete))
            self.assertIn(words, self.jitstack("report", trace).out)

    def test_the_name_of_a_process(self):
        for command_line, noted, expected in (
            ("/usr/bin/dotnet /my apps/Shop.Web.dll a.dll", None, "Shop.Web"),
            (
                '"C:\\Program Files\\dotnet\\dotnet.exe" exec --depsfile a.dll.json "C:\\x\\Shop.DLL"',
                None,
                "Shop",
            ),
            ("/app/Shop other.dll", None, "Shop"),
            ("/usr/bin/dotnet", None, "dotnet"),
            ("/usr/bin/dotnet Shop.dll", "Noted", "Noted"),
        ):
            trace = Nettrace()
            trace.event(2, "Microsoft-DotNETCore-EventPipe", 1, payload=utf16(command_line))
            if noted:
                trace.event(1, "Jitstack", 3, payload=utf16(noted))
            self.assertEqual([process["name"] for process in self.info(trace)["processes"]], [expected])

    def test_a_dotnet_exe_is_selected_by_its_dll_too(self):
        trace = Etl()
        ids = trace.pointers(1) + pack("<IIII", PID, 4, 1, 0) + trace.pointers(0) + bytes(4)
        trace.kernel(0, 3, 3, ids + b"dotnet.exe\0" + utf16("dotnet Shop.dll"), version=3)
        trace.thread(0)
        trace.sample(1, 0x1000)
        self.assertEqual(
            [stack[0] for stack in self.folded(trace, "--process", "shop")], ["Process dotnet (100)"]
        )
