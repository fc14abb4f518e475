"""Traces of several processes that are read together, and the bundles that hold them."""

import json
import random
from struct import pack

from bundle_builder import END, START, bundle, interleave, parts_of, piece
from clr import RUNDOWN, RUNTIME, Method, utf16
from harness import Case, method_of
from nettrace_builder import Nettrace

ADDRESS = 0x10000


def process(name, pid, samples=20, origin=None, core=None, start=0, step=1, boot=0, **options):
    """One thread, always the same, in a method that is always at the same address."""
    trace, method = Nettrace(pid=pid, **options), Method(name, ADDRESS)
    if origin:
        payload = utf16(name) + pack("<4I2Q2I", 1, *origin, 0, 0, boot)
        trace.event(0, "Jitstack", 3, payload=payload, name="Target")
    if core:
        trace.module(0, RUNDOWN, 154, module=core, path="/dotnet/System.Private.CoreLib.dll")
    trace.module(0)
    trace.load(0, method)
    for i in range(samples):
        trace.sample(start + 1 + i * step, method.inside)
        if i % 5 == 4:
            trace.sequence_point()
    return trace


class SeveralProcesses(Case):
    def work(self, *words):
        """{(process id, method): samples}"""
        found = {}
        for stack, count in self.folded(*words).items():
            key = (
                int(stack[0].split("(")[-1].split(")")[0]),
                method_of(stack[-1]).split(".")[-1] if "!" in stack[-1] else "?",
            )
            found[key] = found.get(key, 0) + count
        return found

    def write(self, command, *words):
        self.saved += 1
        path = self.folder / f"written{self.saved}.nettrace"
        self.jitstack(command, *words, "-o", path)
        return path


class Together(SeveralProcesses):
    def test_the_same_addresses_and_thread_ids_keep_their_own_names(self):
        traces = [process("A", 5), process("B", 6, 30), process("C", 7, 10, pointer=4)]
        expected = {(5, "A"): 20, (6, "B"): 30, (7, "C"): 10}
        self.assertEqual(self.work(*traces), expected)
        for command in ("merge", "repair", "trim"):
            written = self.write(command, *traces)
            self.assertEqual(self.work(written), expected, command)
            self.assertEqual(len(parts_of(written.read_bytes())), 3)
        self.assertEqual(self.work(*traces, "--process", 6), {(6, "B"): 30})
        self.assertIn("holds 3 processes", self.jitstack("trim", *traces, "-o", self.folder / "all").err)
        self.assertEqual(self.jitstack("trim", *traces, "--process", 5, "-o", self.folder / "one").err, "")

    def test_each_process_has_the_times_that_it_has_alone(self):
        traces = [process("A", 5, 40, step=3), process("B", 6, 100, start=0.5)]
        for pid, trace in zip((5, 6), traces):
            for command in (["threads"], ["report", "--metric", "time"], ["report", "--metric", "wall"]):
                alone = json.loads(self.jitstack(*command, "--json", trace).out)
                together = json.loads(self.jitstack(*command, "--json", *traces, "--process", pid).out)
                key = "threads" if command == ["threads"] else "methods"
                self.assertTrue(alone[key])
                self.assertEqual(together[key], alone[key])

    def test_a_wait_does_not_go_on_while_only_another_process_is_recorded(self):
        waiting = Nettrace(pid=5)
        waiting.clr(10, RUNTIME, 81, 1, bytes(3), stack=[ADDRESS])
        waiting.event(110)
        for traces in ([waiting], [waiting, self.idle_until(5000)]):
            self.assertEqual(self.report(*traces, "--metric", "blocked")["total"], 100 * 10**6)

    def idle_until(self, time):
        trace = Nettrace(pid=6)
        trace.event(time)
        return trace

    def test_processes_with_one_id_get_different_ones(self):
        for first, second in (
            ({"core": 0x1000}, {"core": 0x2000}),
            ({"origin": (41, 1, 0, 500)}, {"origin": (42, 1, 0, 501)}),
            ({"origin": (1, 0, 0, 500)}, {"origin": (1, 0, 0, 900), "start": 4000}),
        ):
            traces = [process("A", 1, **first), process("B", 1, 30, **second)]
            expected = {(1, "A"): 20, (10000001, "B"): 30}
            self.assertEqual(self.work(*traces), expected)
            self.assertIn("different processes had the id 1", self.jitstack("report", *traces).err)
            merged = self.write("merge", *traces)
            self.assertEqual(self.work(merged), expected)
            self.assertEqual(self.work(self.write("trim", merged, "--process", 10000001)), {(1, "B"): 30})

    def test_a_snapshot_names_only_its_own_process(self):
        def samples(core):
            trace = Nettrace(pid=1)
            trace.module(0, RUNDOWN, 154, module=core, path="/dotnet/System.Private.CoreLib.dll")
            trace.sample(1, ADDRESS + 8)
            return trace

        snapshot = Nettrace(pid=1)
        snapshot.module(2, RUNDOWN, 154, module=0x2000, path="/dotnet/System.Private.CoreLib.dll")
        snapshot.rundown(2, [Method("B", ADDRESS)])
        self.assertEqual(
            self.work(samples(0x1000), samples(0x2000), snapshot), {(1, "?"): 1, (10000001, "B"): 1}
        )
        merged = self.write("merge", samples(0x1000), samples(0x2000), snapshot)
        self.assertEqual(self.work(merged), {(1, "?"): 1, (10000001, "B"): 1})

    def test_a_file_that_can_be_of_either_process_is_refused(self):
        unknown = Nettrace(pid=1)
        unknown.sample(500, ADDRESS + 8)
        traces = [self.save(process("A", 1, core=0x1000)), self.save(process("B", 1, core=0x2000))]
        for place in range(3):
            error = self.error(
                "report", *traces[:place], self.save(unknown, "either.nettrace"), *traces[place:]
            )
            self.assertRegex(error, r"nothing shows which of them \S*either.nettrace is of")

    def test_a_perf_map_names_only_the_process_that_it_can_be_of(self):
        traces = [Nettrace(pid=5), Nettrace(pid=6)]
        for trace in traces:
            trace.sample(1, ADDRESS + 8)
        names = b"0x10000 100 void [App] Shop.Program::Mapped()[Optimized]\n"
        self.assertEqual(
            self.work(*traces, "--perf-map", self.save(names, "perf-6.map")), {(5, "?"): 1, (6, "Mapped"): 1}
        )
        twins = [process("A", 6, core=0x1000), process("B", 6, core=0x2000)]
        self.assertIn(
            "several processes", self.error("report", *twins, "--perf-map", self.folder / "perf-6.map")
        )

    def test_different_boots_are_refused(self):
        self.assertIn("boots", self.error("report", process("A", 5), process("B", 6, day=6)))
        self.assertIn("boots", self.error("report", bundle(process("A", 5)), process("B", 6, day=6)))

    def test_machines_that_were_started_together_are_refused(self):
        def traces(*boots):
            return [
                process("A", pid, origin=(pid, 1, 0, 100), boot=boot) for pid, boot in enumerate(boots, 5)
            ]

        self.assertIn("boot ids differ", self.error("report", *traces(7, 0, 8)))
        self.assertEqual(len(self.work(*traces(7, 0, 7))), 3)

    def test_losses_stay_with_their_process(self):
        lossy = process("A", 5)
        lossy.lose(7)
        lossy.sample(50, ADDRESS + 8)
        merged = self.write("merge", lossy, process("B", 6))
        lost = [self.info(self.write("trim", merged, "--process", pid))["events_lost"] for pid in (5, 6)]
        self.assertEqual(lost, [7, 0])

    def test_trim_follows_a_family_past_a_shell(self):
        family = bundle(
            process("A", 5, origin=(5, 1, 0, 100)),
            process("B", 1, origin=(7, 6, 5, 200)),
            process("C", 8, origin=(8, 7, 7, 300)),
            process("D", 9, origin=(9, 1, 0, 400)),
        )
        parents = {p["pid"]: p["parent_pid"] for p in self.info(family)["processes"]}
        self.assertEqual(parents, {5: 1, 1: 6, 8: 1, 9: 1})
        for top, expected in (("A", "ABC"), ("B", "BC"), ("D", "D")):
            trimmed = self.write("trim", family, "--process", top, "--children")
            self.assertEqual("".join(sorted(method for _, method in self.work(trimmed))), expected)
            self.assertEqual(trimmed.read_bytes().startswith(b"Nettrace"), len(expected) == 1)


class Bundles(SeveralProcesses):
    def test_a_bundle_is_one_file_also_on_a_pipe(self):
        data = bundle(process("A", 5), process("B", 6))
        info = json.loads(self.jitstack("info", "--json", "-", input=data).out)
        self.assertEqual([file["bytes"] for file in info["files"]], [len(data)])
        self.assertTrue(info["complete"])
        zipped = self.folder / "both.nettrace.zip"
        self.jitstack("merge", data, "-o", zipped)
        self.assertEqual(self.work(zipped), {(5, "A"): 20, (6, "B"): 20})

    def test_a_bundle_is_not_overwritten(self):
        path = self.save(bundle(process("A", 5), process("B", 6)), "both.bin")
        self.assertIn("is a trace", self.error("merge", process("C", 7), "-o", path))

    def test_the_calendar_may_jump_within_a_bundle(self):
        self.assertEqual(len(self.work(bundle(process("A", 5), process("B", 6, day=6)))), 2)

    def test_a_part_is_replaced_only_by_a_whole_piece(self):
        start = START + piece(1, 0, bytes(process("A", 5))) + piece(2, 0, bytes(process("B", 6)))
        newer = piece(3, 0, bytes(process("Newer", 5)), replaced=1)
        self.assertEqual(self.work(start + newer[:-1]), {(5, "A"): 20, (6, "B"): 20})
        self.assertEqual(self.work(start + newer), {(5, "Newer"): 20, (6, "B"): 20})
        self.assertEqual(self.work(start + newer + piece(0, replaced=2) + END), {(5, "Newer"): 20})

    def test_a_cut_bundle_gives_what_it_holds(self):
        data = bundle(process("A", 5), process("B", 6))
        counts = []
        for size in range(len(data) // 2, len(data), 131):
            self.assertIn("was not closed", self.jitstack("info", data[:size]).err)
            counts.append(sum(self.work(data[:size]).values()))
        self.assertEqual(counts, sorted(counts))
        self.assertGreater(counts[-1], 30)
        self.assertIn("before the first of them", self.error("info", data[:60]))

    def test_damage_gives_no_process_the_names_of_another(self):
        pieces = interleave([process("A", 5, 100), process("B", 6, 100)], 400)
        rng = random.Random(18)
        for _ in range(20):
            damaged = list(pieces)
            at = rng.randrange(6, len(pieces) - 2)
            damaged[at] = rng.choice([bytes(len(pieces[at])), rng.randbytes(40), pieces[at][:-50]])
            data = START + b"".join(damaged) + END
            self.assertIn("damaged", self.jitstack("info", data).err)
            work = self.work(data)
            self.assertLessEqual(set(work), {(5, "A"), (6, "B"), (5, "?"), (6, "?")})
            self.assertGreater(sum(work.values()), 160)

    def test_bytes_that_are_cut_out_give_no_process_the_events_of_another(self):
        first, second = bytes(process("A", 5, 100)), bytes(process("B", 6, 100))
        start = START + piece(1, 0, first[:1500]) + piece(2, 0, second[:100])
        for padding in (100, 3000):  # so that the file goes on past the piece's stated end, and does not
            rest = piece(1, 1500, first[1500:] + bytes(padding))[:32] + second[100:]
            self.assertEqual(self.work(start + rest + END), {(5, "A"): 10})

    def test_a_process_whose_start_is_lost_is_left_out(self):
        data = START + b"".join(interleave([process("A", 5), process("B", 6)])[1:]) + END
        self.assertIn("1 is left out", self.jitstack("info", data).err)
        self.assertEqual(self.work(data), {(6, "B"): 20})

    def test_limits(self):
        far = START + piece(1, 0, bytes(process("A", 5))) + piece(1, 2**60, b"x") + END
        self.assertEqual(self.work(far), {(5, "A"): 20})
        self.assertIn("format 2", self.error("info", START[:-1] + b"\2" + END))
        many = b"".join(piece(pid, 0, bytes(process("A", pid, 1))) for pid in range(1, 1003))
        self.assertIn("2 are left out", self.jitstack("info", START + many + END).err)
