"""`trim`."""

import json
from collections import Counter

from clr import DYNAMIC, JITTED, RUNDOWN, RUNTIME, Method
from etl_builder import KERNEL, OTHER_PROVIDER, PID, START, app_trace
from harness import CORPUS, Case, frame_counts, needs_corpus, needs_judge, recorded
from nettrace_builder import Nettrace

MAIN, WORK, IDLE = Method("Main", 0x10000), Method("Work", 0x20000), Method("Idle", 0x30000)


class Trimming(Case):
    def trim(self, *words):
        self.saved += 1
        output = self.folder / f"trimmed{self.saved}"
        self.jitstack("trim", *words, "-o", output)
        return output.rename(output.with_suffix("." + self.info(output)["format"]))

    def events(self, *words):
        return [json.loads(line) for line in self.jitstack("events", "--json", *words).out.splitlines()]


class Rules:
    def sampled(self):
        trace = self.new_trace()
        trace.rundown(1, [MAIN, WORK, IDLE])
        for time in range(10, 100, 10):
            trace.sample(time, (WORK if time > 30 else IDLE).inside, MAIN.inside)
        return trace

    def test_a_time_range_keeps_names_from_outside_it(self):
        self.assertEqual(
            self.stacks(self.trim(self.sampled(), "--from", 0.025, "--to", 0.055)),
            {"Main;Idle": 1, "Main;Work": 2},
        )

    def test_pruning_drops_the_methods_that_kept_stacks_do_not_use(self):
        trace = self.sampled()
        trace.il_map(1, IDLE, {0: 0}, RUNDOWN)
        trimmed = self.trim(trace, "--from", 0.035, "--prune-rundown")
        self.assertEqual(self.stacks(trimmed), {"Main;Work": 6})
        self.assertEqual(len(self.events(trimmed, "--event", "rundown:144", "--event", "rundown:150")), 2)

    def test_pruning_keeps_the_methods_that_bound_used_ones(self):
        old, new = (Method(name, 0x40000, flags=JITTED | DYNAMIC) for name in ("Old", "New"))
        trace = self.new_trace()
        trace.load(1, old)
        trace.sample(2, old.inside)
        trace.load(3, new)
        trace.unload(4, new)
        trace.entry(5, Method("Entry", 0x50000))
        trace.entry(5, Method("Next", 0x50100))
        trace.sample(6, 0x50010, 0x50300, old.inside)
        self.assertEqual(self.folded(self.trim(trace, "--prune-rundown")), self.folded(trace))

    @needs_judge
    def test_shifting_a_rundown_to_the_end_lets_the_judge_use_it(self):
        trace = self.sampled()
        self.assertEqual(self.judge(trace)["cpuSamples"]["method"], 0)
        self.assertEqual(
            self.judge(self.trim(trace, "--shift-events", f"{RUNDOWN}:144=end"))["cpuSamples"]["method"], 18
        )

    def test_pruning_keeps_what_ends_an_entry_or_shows_an_unload_to_be_false(self):
        old = Method("Old", 0x40000, flags=JITTED | DYNAMIC)
        trace = self.new_trace()
        trace.unload(1, old)
        trace.unload(1, IDLE)
        trace.rundown(2, [Method("Precompiled", 0x90000, flags=0)])
        trace.entry(5, Method("Entry", MAIN.start - 0x100))
        trace.load(5, MAIN)
        trace.sample(6, MAIN.start - 9, MAIN.start + 0x300, old.inside)
        self.assertEqual(self.stacks(self.trim(trace, "--prune-rundown")), {"Old;?!?;Entry": 1})

    def test_pruning_keeps_the_sign_that_a_dynamic_method_was_not_replaced(self):
        dynamic = Method("Dynamic", 0x40000, flags=JITTED | DYNAMIC)
        trace = self.new_trace()
        trace.load(1, IDLE)
        trace.sample(2, dynamic.inside)
        trace.rundown(3, [dynamic])
        self.assertEqual(self.stacks(self.trim(trace, "--prune-rundown")), {"Dynamic": 1})

    def test_shifts_to_the_start_and_to_a_time(self):
        trace = self.sampled()
        trimmed = self.trim(
            trace, "--shift-events", "rundown:144=0.055", "--shift-events", "rundown:146=start"
        )
        times = [event["time"] for event in self.events(trimmed, "--provider", "rundown")]
        self.assertEqual(times, [0, 0.001, 0.001, 0.055, 0.055, 0.055])
        self.assertEqual(self.info(trimmed)["events"], self.info(trace)["events"])

    def test_what_matches_nothing_is_an_error(self):
        output = self.folder / "out"
        self.assertIn("match no event", self.error("trim", self.sampled(), "--from", 5, "-o", output))
        self.assertIn(
            "nothing to shift",
            self.error("trim", self.sampled(), "--shift-events", "clr:1=end", "-o", output),
        )
        self.assertIn(
            "start|end", self.error("trim", self.sampled(), "--shift-events", "clr:1", "-o", output, status=2)
        )
        self.assertFalse(output.exists())


class InNettrace(Rules, Trimming):
    new_trace = Nettrace


class InEtl(Rules, Trimming):
    new_trace = staticmethod(app_trace)

    def test_processes_with_and_without_children(self):
        trace = app_trace()
        trace.image(0, "ntoskrnl.exe", KERNEL, pid=0)
        for pid, parent, name in ((200, PID, "Child"), (300, 200, "Grandchild"), (400, 4, "Secret")):
            trace.process(pid / 100, START, pid, name, parent)
            trace.thread(pid / 100, START, pid, pid + 1)
        for pid in (PID, 200, 300, 400):
            trace.sample(10 + pid, KERNEL + 5, 0x5000, pid=pid, tid=pid + 1)
        for options, pids in (([], [PID]), (["--children"], [PID, 200, 300])):
            trimmed = self.trim(trace, "--process", "App", *options)
            self.assertEqual(
                [process["pid"] for process in self.info(trimmed)["processes"] if process["samples"]], pids
            )
            self.assertEqual(self.stacks(trimmed), {"?!?;ntoskrnl!?": len(pids)})
            self.assertNotIn(b"Secret", trimmed.read_bytes())

    def test_a_stack_is_kept_whole_even_if_its_parts_come_after_the_range(self):
        trace = app_trace()
        trace.rundown(1, [MAIN, WORK])
        for time in (10, 30):
            trace.bare_sample(time, KERNEL)
            trace.stack(time + 0.1, time, [7], opcode=37)
        trace.stack(31, 30, [8], opcode=38)
        for key, frames in ((7, [KERNEL]), (8, [MAIN.inside]), (9, [WORK.inside])):
            trace.define_key(50, key, frames)
        trimmed = self.trim(trace, "--to", 0.02)
        self.assertEqual(self.stacks(trimmed), {"Main;?!?": 1})
        self.assertEqual(
            len(self.events(self.trim(trace, "--process", PID), "--event", "Kernel.StackWalk:35")), 2
        )

    def test_a_provider_keeps_its_own_stacks_only(self):
        trace = self.sampled()
        trace.event(15)
        trace.stack(15.1, 15, [IDLE.inside])
        trace.clr(16, RUNTIME, 80, 0, b"")
        trace.clr_stack(16.1, [WORK.inside])
        for provider, expected in ((OTHER_PROVIDER, {"Idle": 1}), ("clr", {"Work": 1})):
            trimmed = self.trim(trace, "--provider", provider)
            self.assertEqual(self.stacks(trimmed, "--metric", "events"), expected)
            self.assertEqual(self.info(trimmed)["stacks"]["orphaned"], 0)


@needs_corpus
@needs_judge
class Corpus(Trimming):
    def test_kept_samples_have_the_same_names_in_the_judge(self):
        (path,) = self.unpack(CORPUS / "etl/framework-x64.etl.zip")
        whole = self.judge_folded(path)
        of_test = Counter({stack: count for stack, count in whole.items() if "Test.x64" in stack[0]})
        for options in ([], ["--prune-rundown"]):
            self.assertEqual(self.judge_folded(self.trim(path, "--process", "Test.x64", *options)), of_test)
        second = ("--from", 4, "--to", 5)
        kept = self.judge_folded(self.trim(path, *second))
        self.assertEqual(frame_counts(kept), frame_counts(self.folded(path, *second)))
        # The judge leaves a few frames of the whole trace unnamed that it names here.
        for stack in kept:
            alike = (other for other in whole if len(other) == len(stack))
            self.assertTrue(
                any(all(b in (a, "?!?") for a, b in zip(stack, other, strict=True)) for other in alike), stack
            )
        self.assertGreater(kept.total(), 500)

    def test_a_pruned_nettrace(self):
        (path,) = recorded("stock-exit-net10")
        trimmed = self.trim(path, "--prune-rundown")
        self.assertEqual(frame_counts(self.judge_folded(trimmed)), frame_counts(self.judge_folded(path)))
        self.assertLess(trimmed.stat().st_size, path.stat().st_size / 3)
