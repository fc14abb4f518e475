"""`repair`: what the judge names afterwards, and that jitstack's own answers stay."""

import json
import random

import test_etl
from clr import COLLECTIBLE, DYNAMIC, JITTED, Method
from etl_builder import END, KERNEL, START, Etl, app_trace
from harness import (
    CORPUS,
    HAS_JUDGE,
    IS_SANITIZED,
    Case,
    frame_counts,
    needs_corpus,
    needs_dotnet,
    needs_judge,
    recorded,
    samples_with,
)
from nettrace_builder import PID, Nettrace
from tools import DOTNET_TRACE

MAIN = Method("Main", 0x10000)
OLD = Method("Old", 0x20000, flags=JITTED | DYNAMIC)
NEW = Method("New", 0x20000, flags=JITTED | DYNAMIC)


class Repairing(Case):
    def repair(self, *words):
        """The repaired file and the summary. Repairing it again must change nothing."""
        self.saved += 1
        output = self.folder / f"repaired{self.saved}"
        summary = json.loads(self.jitstack("repair", "--json", *words, "-o", output).out)
        again = self.folder / f"again{self.saved}"
        self.assertFalse(json.loads(self.jitstack("repair", "--json", output, "-o", again).out)["changed"])
        self.assertTrue(again.read_bytes() == output.read_bytes())
        return output.rename(output.with_suffix("." + self.info(output)["format"])), summary


class Rules:
    def assert_judge_agrees(self, trace, expected, *options):
        repaired, summary = self.repair(trace, *options)
        self.assertEqual(self.stacks(repaired), expected)
        self.assertEqual(self.folded(repaired), self.folded(trace, *options))
        if HAS_JUDGE:
            self.assertEqual(frame_counts(self.judge_folded(repaired)), frame_counts(self.folded(repaired)))
        return repaired, summary

    def test_an_early_rundown_names_later_frames(self):
        trace = self.new_trace()
        trace.rundown(5, [MAIN])
        trace.sample(10, MAIN.inside)
        _, summary = self.assert_judge_agrees(trace, {"Main": 1})
        self.assertEqual((summary["frames_before"]["unknown"], summary["frames_after"]["unknown"]), (1, 0))

    @needs_judge
    def test_false_unloads_move_and_real_ones_stay(self):
        trace = self.new_trace()
        trace.capture_state(5, [MAIN, OLD])
        trace.sample(100, OLD.inside, MAIN.inside)
        trace.unload(200, OLD)
        trace.load(210, NEW)
        trace.sample(220, NEW.inside, MAIN.inside)
        repaired, summary = self.assert_judge_agrees(trace, {"Main;Old": 1, "Main;New": 1})
        self.assertEqual((summary["false_unloads"], summary["real_unloads"]), (4, 1))
        lines = [line.split("\t") for line in self.execute(["judge", "--events", repaired]).out.splitlines()]
        self.assertEqual([round(float(line[0])) for line in lines if "UnloadVerbose" in line[1]], [200, 220])

    def test_no_record_names_an_ambiguous_frame(self):
        for start, time in ((False, 10), (True, 10), (True, 30)):
            trace = self.new_trace()
            trace.rundown(20, [OLD, MAIN], start=start)
            trace.sample(time, OLD.inside, MAIN.inside)
            _, summary = self.assert_judge_agrees(trace, {"Main;?!?": 1})
            self.assertEqual((summary["changed"], summary["hidden_records"]), (True, 1))
            self.assertEqual((summary["frames_before"]["named"], summary["frames_after"]["named"]), (2, 1))

    def test_a_hidden_record_is_still_evidence(self):
        trace = self.new_trace()
        trace.sample(5, OLD.inside)
        trace.rundown(10, [OLD])
        trace.sample(15, OLD.inside)
        trace.rundown(20, [OLD])
        repaired, summary = self.repair(trace)
        self.assertEqual(self.stacks(repaired), {"Old": 1, "?!?": 1})
        self.assertEqual(summary["frames_after"]["named"], 0)
        if HAS_JUDGE:
            self.assertEqual(samples_with(self.judge_folded(repaired), "Program.Old"), 0)
        later = self.folder / f"later{repaired.suffix}"
        self.jitstack("trim", repaired, "--from", 0.012, "-o", later)
        _, summary = self.assert_judge_agrees(later, {"Old": 1})
        self.assertEqual(summary["restored_records"], 2)

    def test_a_method_that_was_really_unloaded_names_nothing_later(self):
        trace = self.new_trace()
        trace.module(1)
        trace.sample(100, OLD.inside)
        trace.unload(200, OLD)
        trace.sample(300, OLD.inside)
        self.assert_judge_agrees(trace, {"Old": 1, "?!?": 1})

    @needs_judge
    def test_a_body_without_an_il_map_gets_no_other_bodys(self):
        optimized = Method("Main", 0x30000)
        trace = self.new_trace()
        trace.rundown(5, [MAIN])
        trace.load(10, optimized)
        trace.il_map(10, optimized, {0: 500, 0xFF: 501})
        trace.sample(20, MAIN.inside)
        (line,) = self.execute(["judge", "--il", self.repair(trace)[0]]).out.splitlines()
        self.assertRegex(line, r"Main.*\t-1$")

    def test_a_method_ends_where_the_next_owner_loads(self):
        trace = self.new_trace()
        trace.module(1)
        for time, method in ((10, OLD), (20, NEW)):
            trace.load(time, method)
            trace.sample(time + 1, method.inside)
        self.assert_judge_agrees(trace, {"Old": 1, "New": 1})

    def test_a_collectible_method_ends_with_its_module(self):
        trace = self.new_trace()
        for time, name in ((10, "First"), (200, "Second")):
            trace.assembly(time, 154, 0x9000, COLLECTIBLE)
            trace.module(time, module=0x9000, path=f"/plugins/{name}.dll")
            trace.load(time + 1, Method(name, 0x30000, module=0x9000))
            trace.sample(time + 2, 0x30010)
            trace.module(time + 3, event=153, module=0x9000, path=f"/plugins/{name}.dll")
        self.assert_judge_agrees(trace, {"First": 1, "Second": 1})

    def test_entries_become_methods_and_stay_inferred(self):
        trace = self.new_trace()
        trace.rundown(1, [Method("Listed", 0x8000, flags=0)])
        trace.entry(5, MAIN)
        trace.sample(10, MAIN.inside)
        repaired, _ = self.assert_judge_agrees(trace, {"Main": 1})
        self.assertEqual(self.info(repaired)["grades"]["inferred"], 1)

    def test_a_perf_map_is_folded_in(self):
        trace = self.new_trace()
        trace.sample(10, MAIN.inside)
        lines = self.save(b"10000 100 void [App] Shop.Program::Main(int32)[Optimized]\n", f"perf-{PID}.map")
        repaired, _ = self.assert_judge_agrees(trace, {"Main": 1}, "--perf-map", lines)
        self.assertEqual(self.info(repaired)["grades"]["inferred"], 1)

    @needs_judge
    def test_each_body_keeps_its_own_il_map(self):
        optimized = Method("Main", 0x30000)
        trace = self.new_trace()
        trace.module(1)
        for time, body, offset in ((10, MAIN, 100), (20, optimized, 200)):
            trace.load(time, body)
            trace.il_map(time, body, {0: offset, 0xFF: offset + 1})
            trace.sample(time + 1, body.inside)
        lines = self.execute(["judge", "--il", self.repair(trace)[0]]).out.splitlines()
        self.assertEqual([round(int(line.split("\t")[-1]), -1) for line in sorted(lines)], [100, 200])

    def test_a_repaired_file_that_gains_later_samples_is_repaired_again(self):
        first, later = self.new_trace(), self.new_trace()
        first.rundown(5, [MAIN])
        first.sample(10, MAIN.inside)
        later.sample(20, MAIN.inside)
        merged = self.folder / "merged"
        self.jitstack("merge", self.repair(first)[0], later, "-o", merged)
        self.assert_judge_agrees(merged, {"Main": 2})


class InEtl(Rules, Repairing):
    new_trace = staticmethod(app_trace)

    def test_a_method_does_not_reach_into_the_next_process_with_its_id(self):
        trace = app_trace()
        trace.rundown(5, [MAIN])
        trace.sample(10, MAIN.inside)
        trace.process(20, END)
        trace.process(30, START, key=0x999)
        trace.thread(30, START)
        trace.sample(40, MAIN.inside)
        self.assert_judge_agrees(trace, {"Main": 1, "?!?": 1})

    def test_many_additions_do_not_part_a_sample_from_its_stack(self):
        trace = app_trace()
        trace.process(0, pid=200)
        trace.thread(0, pid=200, tid=201)
        trace.rundown(5, [Method(f"M{i}", 0x10000 + i * 0x100) for i in range(3000)])
        trace.bare_sample(9.9, 0x5000, tid=201)
        trace.sample(10, MAIN.inside)
        trace.stack(10.1, 9.9, [0x5000], pid=200, tid=201)
        trace.process(30, START, key=0x999)
        self.assert_judge_agrees(trace, {"M0": 1, "?!?": 1})


class InNettrace(Rules, Repairing):
    new_trace = Nettrace


class InNettrace6(Rules, Repairing):
    @staticmethod
    def new_trace():
        return Nettrace(version=6)


def random_trace(generator):
    """A process whose code comes and goes, with evidence of it that is often incomplete."""
    is_etl = generator.random() < 0.6
    trace = app_trace(compressed=generator.random() < 0.2, buffer_size=2048) if is_etl else Nettrace()
    slots = [0x10000 + 0x80 * i for i in range(8)]
    living = {}
    for time in range(10, 6000, 60):
        action, slot = generator.random(), generator.choice(slots)
        if action < 0.2:
            flags = generator.choice((JITTED, JITTED | DYNAMIC, JITTED | DYNAMIC, 0))
            living[slot] = Method(f"M{time}", slot, generator.choice((0x80, 0x80, 0x100)), flags)
            generator.choice((trace.load, trace.load, trace.entry, lambda *_: None))(time, living[slot])
        elif action < 0.3 and slot in living:
            trace.unload(time, living.pop(slot))
        elif action < 0.38:
            generator.choice((trace.capture_state, trace.rundown))(time, list(living.values()))
        elif action < 0.41 and is_etl:
            trace.process(time, END, key=time)
            trace.process(time + 1, START, key=time + 1)
            living = {}
        elif action < 0.6 and is_etl:
            key = generator.randrange(1, 4)
            trace.bare_sample(time, KERNEL, cpu=generator.randrange(3))
            trace.stack(time + 1, time, [KERNEL])
            trace.stack(time + 2, time, [key], opcode=38)
            if generator.random() < 0.5:
                trace.define_key(time + 3, key, [slot + 9, generator.choice(slots) + 9])
        else:
            trace.sample(time, slot + 9, generator.choice(slots) + 9)
        if not is_etl and generator.random() < 0.2:
            trace.flush()
    data = bytes(trace)
    return data[: generator.choice((len(data), generator.randrange(len(data) * 2 // 3, len(data))))]


class Properties(Repairing):
    def test_repairing_never_changes_what_jitstack_resolves(self):
        for seed in range(60):
            with self.subTest(seed=seed):
                trace = self.save(random_trace(random.Random(seed)))
                repaired, _ = self.repair(trace)
                self.assertEqual(self.folded(repaired), self.folded(trace))
                self.assertEqual(self.info(repaired)["grades"], self.info(trace)["grades"])
                self.assertEqual(self.error("info", repaired, "--strict", status=(0, 3)).count(" byte "), 0)

    def test_a_dry_run_prints_the_plan_and_writes_nothing(self):
        trace = Etl()
        trace.capture_state(5, [MAIN])
        trace.sample(10, MAIN.inside)
        text = self.jitstack("repair", trace, "--dry-run", "-o", self.folder / "out.etl").out
        self.assertRegex(text, r"3  false unloads moved(.|\n)*Before +0 +0 +1\n +After +1 +0 +0")
        self.assertFalse((self.folder / "out.etl").exists())

    def test_the_summary_does_not_mix_with_a_trace_on_standard_output(self):
        trace = bytes(test_etl.busy())[:-100]
        with open(self.folder / "out.etl", "wb") as output:
            self.assertIn("files closed", self.error("repair", trace, "-o", "-", status=0, stdout=output))
        self.assertTrue(self.info(self.folder / "out.etl")["complete"])


@needs_corpus
@needs_judge
class Corpus(Repairing):
    def test_shutdown_traces(self):
        for name in ("capture-dcstop", "capture-unload", "pid-reuse"):
            repaired, summary = self.repair(CORPUS / f"etl/shutdown-{name}.etl.xz")
            judged = self.judge(repaired)["cpuSamples"]
            self.assertEqual(
                [judged[key] for key in ("frames", "method", "unknown", "methodWithoutModule")],
                [128528, 29943, 327, 0],
            )
            self.assertEqual(
                (summary["frames_before"]["named"], summary["frames_after"]["unknown"]), (3640, 327)
            )
            if name == "capture-dcstop":
                lines = self.execute(["judge", "--il", repaired]).out.splitlines()
                self.assertGreaterEqual(sum(int(line.split("\t")[-1]) >= 0 for line in lines), 981)

    def test_address_reuse_at_shutdown(self):
        stacks = self.judge_folded(self.repair(CORPUS / "etl/shutdown-address-reuse.etl.xz")[0])
        self.assertEqual(
            [samples_with(stacks, f"Test.Program.{name}") for name in ("Xain", "Main")], [2379, 2556]
        )

    def test_the_judge_names_what_jitstack_names(self):
        for names in (
            ["killed-net10.main", "killed-net10.snapshot"],
            ["killed-net3.main", "killed-net3.snapshot"],
            ["dyn-reuse-nounload-net10"],
            ["collectible-net10"],
            ["cut-in-rundown-net10"],
        ):
            judged = frame_counts(self.judge_folded(self.repair(*recorded(*names))[0]))
            self.assertEqual(judged, frame_counts(self.folded(*recorded(*names))), names)
            self.assertTrue("killed" not in names[0] or "?!?" not in judged)

    def test_il_offsets_without_a_rundown_become_those_with_one(self):
        def offsets(path):
            return sorted(self.execute(["judge", "--il", path]).out.splitlines())

        repaired, _ = self.repair(*recorded("tier-norundown-net10"))
        expected = [line for line in offsets(*recorded("tier-repaired-net10")) if ".Site(" in line]
        self.assertEqual([line for line in offsets(repaired) if ".Site(" in line], expected)
        self.assertEqual(len(expected), 6)

    @needs_dotnet
    def test_dotnet_trace_reads_every_cut_off_nettrace_after_repair(self):
        cut = [
            path
            for path in sorted(CORPUS.glob("[nr]e*/*.nettrace"))
            if " byte " in self.error("info", path, status=0)
        ]
        self.assertGreater(len(cut), 12)
        for path in cut:
            repaired, _ = self.repair(path)
            if IS_SANITIZED:
                continue  # dotnet-trace is slow, and reads the same files in the plain run
            self.assertIn(
                "Functions (Exclusive)", self.execute([*DOTNET_TRACE, "report", repaired, "topN"]).out, path
            )
            self.assertNotIn(
                "WARNING", self.execute([*DOTNET_TRACE, "convert", repaired, "--format", "speedscope"]).out
            )
            self.assertTrue(json.loads(repaired.with_suffix(".speedscope.json").read_text())["profiles"])
