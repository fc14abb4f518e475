"""The EventPipe containers, the Universal providers, and evidence from other files."""

import re

from clr import RUNDOWN, Method, utf16
from harness import Case, frame_counts, needs_judge
from nettrace_builder import PID, Nettrace, varuint

MAIN, WORK = Method("Main", 0x10000), Method("Work", 0x20000)
FORMS = [{"version": 3}, {"version": 3, "pointer": 4}, {"pointer": 4}] + [
    {"version": version, "compressed": compressed} for version in (4, 5, 6) for compressed in (True, False)
]


def busy(**options):
    trace = Nettrace(**options)
    for i in range(10):
        trace.sample(1 + i, WORK.inside, MAIN.inside)
    trace.rundown(20, [MAIN, WORK])
    return trace


def machine_wide():
    trace = Nettrace(version=6, pid=None)
    for pid, name in ((7, "server"), (8, "client")):
        trace.universal(1, 0, pid, name, "", pid=pid)
        trace.universal(1, 3, pid, 0x1000, 0x1FFF, 0, f"/usr/lib/{name}.so", 0, pid=pid)
        trace.universal(1, 4, pid, pid, 0x1100, 0x11FF, f"{name}_loop", pid=pid)
    for pid in (7, 8):
        trace.cpu(pid, 0x1180, 0x1800, pid=pid, weight=pid)
    return trace


class Container(Case):
    def test_every_format_reads_alike(self):
        expected = {
            (
                "Process ? (100)",
                "Thread (101)",
                "App!Shop.Program.Main(int32)",
                "App!Shop.Program.Work(int32)",
            ): 10
        }
        for form in FORMS:
            with self.subTest(**form):
                self.assertEqual(self.folded(busy(**form)), expected)
                self.assertTrue(self.info(busy(**form))["complete"])

    @needs_judge
    def test_the_judge_reads_every_built_format_alike(self):
        for form in FORMS:
            if not form.get("compressed", True) and form["version"] < 6:
                continue  # the judge rejects the padding that the specification puts between such rows
            with self.subTest(**form):
                self.assertEqual(
                    frame_counts(self.judge_folded(busy(**form))), frame_counts(self.folded(busy(**form)))
                )

    def test_stack_ids_die_at_each_sequence_point(self):
        for version in (4, 6):
            trace = Nettrace(version)
            trace.sample(1, MAIN.inside)
            trace.sequence_point()
            trace.sample(2, WORK.inside)
            trace.rundown(3, [MAIN, WORK])
            self.assertEqual(self.stacks(trace), {"Main": 1, "Work": 1})

    def test_a_sequence_point_can_drop_threads_and_metadata(self):
        trace = Nettrace(6)
        trace.rundown(1, [MAIN], tid=5)
        trace.sequence_point(flags=3)
        trace.block("FromALaterMinorVersion", b"skipped")
        trace.sample(2, MAIN.inside, tid=6)
        self.assertEqual([stack[1] for stack in self.folded(trace, "--strict")], ["Thread (6)"])

    def test_hundreds_of_kinds_of_event_keep_their_definitions(self):
        for version in (3, 4, 6):
            trace = Nettrace(version)
            for time in range(600):
                trace.event(1 + time, provider=f"Kind{time % 300}")
            listed = re.findall(r"Kind(\d+)", self.jitstack("events", trace).out)
            self.assertEqual(listed, [str(kind) for kind in range(300)] * 2)

    def test_a_dropped_definition_describes_no_later_event(self):
        trace = Nettrace(6)
        trace.event(1, provider="Dropped")
        defined = trace.types
        trace.sequence_point(flags=2)
        trace.types = defined
        trace.event(2, provider="Dropped")
        self.assertEqual(self.jitstack("events", trace).out.count("Dropped"), 1)

    def test_losses_are_counted_from_gaps_and_from_sequence_points(self):
        for version in (4, 6):
            trace = busy(version=version)
            trace.sample(21, 0x999000, tid=5)
            trace.lose(3, tid=5)
            trace.sample(22, MAIN.inside, tid=5)
            trace.lose(4, tid=5)
            trace.lose(10, tid=6)
            trace.sequence_point()
            info = self.info(trace)
            self.assertEqual((info["events_lost"], info["complete"]), (17, False))
            self.assertEqual(self.causes(trace), {"events_lost": 1})

    def test_a_removed_thread_reports_its_last_losses(self):
        trace = Nettrace(6)
        trace.sample(1, MAIN.inside)
        trace.flush()
        trace.block("Remove", varuint(1) + varuint(6))
        self.assertEqual(self.info(trace)["events_lost"], 5)

    def test_a_new_thread_with_a_dead_ones_id_is_no_loss(self):
        trace = busy()
        trace.sequences.clear()
        trace.sample(30, MAIN.inside)
        self.assertEqual(self.info(trace)["events_lost"], 0)

    def test_a_later_major_version_is_refused(self):
        data = bytearray(bytes(busy(version=6)))
        data[12] = 7
        self.assertIn("format 7", self.error("info", data))

    def test_a_sample_weighs_its_round_even_if_its_thread_is_away_for_long(self):
        trace = Nettrace()
        for time in (0, 2, 5, 9):
            trace.sample(time, MAIN.inside, tid=1)
            if time in (0, 9):
                trace.sample(time + 0.1, WORK.inside, tid=2)
        trace.rundown(20, [MAIN, WORK])
        self.assertEqual(self.stacks(trace, "--metric", "time"), {"Main": 13 * 10**6, "Work": 6 * 10**6})


class Universal(Case):
    def test_samples_mappings_and_symbols_of_several_processes(self):
        expected = {
            ("Process server (7)", "Thread (101)", "server.so!?", "server.so!server_loop"): 7 * 10**6,
            ("Process client (8)", "Thread (101)", "client.so!?", "client.so!client_loop"): 8 * 10**6,
        }
        self.assertEqual(self.folded(machine_wide(), "--metric", "time"), expected)
        self.assertEqual(self.info(machine_wide())["sampling"], "cpu_time")

    def test_the_methods_of_a_folded_nativeaot_program_are_in_doubt(self):
        for ending, is_folded in (("[NativeAOT]", False), ("[NativeAOT, folded]", True)):
            trace = machine_wide()
            trace.universal(10, 3, 50, 0x90000, 0x9FFFF, 0, "/app/Shop", 0, pid=7)
            trace.universal(10, 4, 51, 50, 0x90000, 0x900FF, f"void [App] Cart::Add(){ending}", pid=7)
            trace.cpu(15, 0x90010, pid=7)
            done = self.jitstack("report", trace, "--from", 0.012)
            self.assertRegex(done.out, rf"% {'~' if is_folded else ' '} Cart\.Add\(\)\n")
            self.assertEqual("Shop keeps only one of each set of methods" in done.err, is_folded)

    @needs_judge
    def test_the_judge_finds_the_same_symbols(self):
        def symbols(stacks):
            return {
                (stack[0].split()[-1], *(f.split("!")[1] for f in stack[2:])): n
                for stack, n in stacks.items()
            }

        self.assertEqual(
            symbols(self.judge_folded("--all-stacks", machine_wide())), symbols(self.folded(machine_wide()))
        )

    def test_unloading_part_of_an_overlay_reveals_what_lies_beneath(self):
        trace = machine_wide()
        trace.universal(10, 3, 50, 0x1000, 0x17FF, 0, "/usr/lib/over.so", 0, pid=7)
        trace.universal(20, 6, 50, 0x1100, 0x11FF, pid=7)
        trace.cpu(15, 0x1180, pid=7)
        trace.cpu(20, 0x1180, 0x1300, pid=7)
        self.assertEqual(self.stacks(trace, "--from", 0.009), {"over.so!?": 1, "over.so!?;server_loop": 1})

    def test_a_reused_process_id_starts_without_mappings(self):
        trace = machine_wide()
        trace.universal(10, 2, pid=7)
        trace.universal(11, 1, 7, "next", "", pid=7)
        trace.cpu(12, 0x1180, pid=7)
        self.assertEqual(self.stacks(trace, "--process", "next"), {"?!?": 1})


class OtherFiles(Case):
    def killed(self):
        trace = Nettrace()
        trace.sample(1, WORK.inside, MAIN.inside)
        trace.closed = False
        return trace

    def test_a_snapshot_names_the_main_trace(self):
        snapshot = Nettrace()
        snapshot.rundown(0.5, [MAIN, WORK])
        self.assertEqual(self.stacks(self.killed()), {"?!?;?!?": 1})
        self.assertEqual(self.stacks(self.killed(), snapshot), {"Main;Work": 1})

    def test_files_of_another_process_or_boot_are_refused(self):
        for other, cause in (
            (Nettrace(pid=5, day=6), "86400 seconds apart"),
            (Nettrace(day=6), "86400 seconds apart"),
            (Nettrace(frequency=10**7), "10,000,000 times a second"),
        ):
            self.assertIn(cause, self.error("report", self.killed(), other))

    def test_processes_with_one_id_on_one_boot_are_told_apart(self):
        traces = [Nettrace() for _ in range(4)]
        for i in (0, 1):
            traces[i].module(1, RUNDOWN, 154, module=0x1000 + i, path="/dotnet/System.Private.CoreLib.dll")
            traces[2 + i].event(1, "Microsoft-DotNETCore-EventPipe", 1, payload=utf16(f"dotnet App{i}.dll"))
        for pair in (traces[:2], traces[2:], (Nettrace(), Nettrace(pointer=4))):
            self.assertIn("is shown as 10000100", self.jitstack("info", *pair).err)

    def test_processes_with_one_id_are_told_apart_by_the_ids_of_framework_methods(self):
        def run(shift):
            methods = [Method(f"M{i}", 0x10000 * (i + 1)) for i in range(3)]
            for method in methods:
                method.type, method.id = "System.String", method.id + shift
            trace = Nettrace()
            trace.rundown(1, methods)
            return trace

        self.assertNotIn("different processes", self.jitstack("info", run(0), run(0)).err)
        self.assertIn("different processes", self.jitstack("info", run(0), run(4096)).err)


class PerfMaps(Case):
    MAP = (
        "0x10000 100 void [App] Shop.Program::Main"
        "(class [System.Runtime]System.String[],valuetype Money)[QuickJitted]\n"
        "20000 100 stub<3> AllocateTemporaryEntryPoints<PRECODE_FIXUP>\n"
    )

    def resolve(self, text, trace=None, name=f"perf-{PID}.map"):
        return "--perf-map", self.save(text.encode(), name), trace or OtherFiles.killed(self)

    def test_names_are_written_as_events_would_give_them(self):
        expected = (
            "App!Shop.Program.Main(class System.String[],value class Money)",
            "?!stub<3> AllocateTemporaryEntryPoints<PRECODE_FIXUP>",
        )
        for text in (
            self.MAP,
            "\ufeff" + self.MAP.replace("\n", "\r\n"),
            "\n" + self.MAP.replace(" 100 ", "\t100\t").strip(),
        ):
            self.assertEqual([stack[2:] for stack in self.folded(*self.resolve(text))], [expected])
        self.assertEqual(self.info(*self.resolve(self.MAP))["grades"]["inferred"], 2)

    def test_an_address_listed_under_two_names_is_ambiguous(self):
        self.assertEqual(self.causes(*self.resolve(self.MAP + "20040 100 other\n")), {"ambiguous": 1})

    def test_events_win_over_the_map(self):
        self.assertEqual(self.stacks(*self.resolve(self.MAP, busy())), {"Main;Work": 10})

    def test_two_maps_that_disagree_are_ambiguous(self):
        other = self.save(b"20040 100 other\n", "other.map")
        self.assertEqual(self.causes("--perf-map", other, *self.resolve(self.MAP)), {"ambiguous": 1})

    def test_bad_maps(self):
        self.assertIn("another run", self.error("report", *self.resolve("ff80 100 Shifted\n", busy())))
        self.assertIn("skipped 1 line", self.jitstack("report", *self.resolve(self.MAP + "30000 1 Cut")).err)
        self.assertIn("of process 5", self.error("report", *self.resolve(self.MAP, name="perf-5.map")))
        self.assertIn("not a perf map", self.error("report", *self.resolve("hello\n")))
        self.assertIn("skipped 1 line", self.jitstack("report", *self.resolve(self.MAP + "30000 1")).err)
