"""What `trim` keeps because the selected events need it."""

from collections import Counter
from struct import pack

from clr import RUNTIME, utf16
from etl_builder import END, KERNEL, NAME_CREATED, NAME_DELETED, NAME_RUNDOWN, PID, START, TID, app_trace
from harness import CORPUS, needs_corpus, needs_judge
from nettrace_builder import Nettrace
from test_trim import IDLE, MAIN, WORK, Trimming

OTHER_PID, OTHER_TID, SIBLING_TID = 200, 201, 102
SECRET = 0x5EC2E75EC2E7


def machine():
    trace = app_trace()
    trace.thread(0, tid=SIBLING_TID)
    trace.process(0, pid=OTHER_PID, name="Secret.exe")
    trace.thread(0, pid=OTHER_PID, tid=OTHER_TID)
    trace.rundown(1, [MAIN, WORK, IDLE])
    return trace


class Needs(Trimming):
    def times(self, trace, kind):
        return [round(event["time"] * 1000) for event in self.events(trace, "--event", kind)]

    def assert_no_secret(self, path):
        for secret in (b"Secret", utf16("Secret")[:-2], pack("<Q", SECRET)):
            self.assertNotIn(secret, path.read_bytes())

    def thread_time(self, path, *frames):
        """The judge's milliseconds by last frame, in the stacks that have all the frames."""
        totals = Counter()
        for line in self.execute(["judge", "--lenient", "--thread-time", path]).out.splitlines():
            stack, amount = line.rsplit(" ", 1)
            if all(frame in stack for frame in frames):
                totals["LAST_BLOCK" if "LAST_BLOCK" in stack else stack.split(";")[-1]] += float(amount)
        return {kind: round(total, 1) for kind, total in totals.items()}


class Waits(Needs):
    def waiting(self):
        trace = machine()
        for start, method in ((10, IDLE), (30, WORK), (50, MAIN)):
            trace.switch(start, TID, OTHER_TID)
            trace.stack(start + 0.1, start, [SECRET], pid=OTHER_PID, tid=OTHER_TID)
            trace.ready(start + 8, TID)
            trace.stack(start + 8.1, start + 8, [SECRET], pid=OTHER_PID, tid=OTHER_TID)
            trace.switch(start + 10, OTHER_TID, TID)
            trace.stack(start + 10.1, start + 10, [method.inside])
        return trace

    def test_a_thread_keeps_both_ends_of_its_waits_but_not_the_stacks_of_others(self):
        for options in (["--process", PID], ["--thread", TID, "--process", PID]):
            trimmed = self.trim(self.waiting(), *options)
            self.assertEqual(self.times(trimmed, "Kernel.Thread:36"), [10, 20, 30, 40, 50, 60])
            self.assertEqual(self.times(trimmed, "Kernel.Thread:50"), [18, 38, 58])
            self.assert_no_secret(trimmed)

    def test_a_wait_that_reaches_into_the_range_is_kept_whole(self):
        for span in ((0.039, 0.045), (0.025, 0.032), (0.033, 0.034)):
            trimmed = self.trim(self.waiting(), "--process", PID, "--from", span[0], "--to", span[1])
            self.assertEqual(self.times(trimmed, "Kernel.Thread:36"), [30, 40, 50])
            self.assertEqual(self.times(trimmed, "Kernel.Thread:50"), [38])
            self.assertEqual(self.stacks(trimmed, "--metric", "events"), {"Work": 1})
            self.assert_no_secret(trimmed)

    def test_a_wait_that_never_ends_is_kept(self):
        trace = self.waiting()
        trace.switch(70, TID, 0)
        trace.event(90, tid=SIBLING_TID)
        self.assertEqual(
            self.times(self.trim(trace, "--process", PID, "--from", 0.08), "Kernel.Thread:36"), [70]
        )

    def test_a_switch_keeps_only_its_new_threads_stack(self):
        trace = machine()
        trace.switch(10, 0, TID)
        trace.switch(10, 0, SIBLING_TID, cpu=1)
        trace.stack(10.1, 10, [SECRET], tid=SIBLING_TID, cpu=1)
        trace.stack(10.2, 10, [WORK.inside])
        trimmed = self.trim(trace, "--thread", TID)
        self.assertEqual(self.stacks(trimmed, "--metric", "events"), {"Work": 1})
        self.assertNotIn(pack("<Q", SECRET), trimmed.read_bytes())

    def test_the_next_owner_of_a_thread_id_does_not_complete_a_stack(self):
        trace = machine()
        trace.sample(10, KERNEL)
        trace.thread(11, END)
        trace.thread(12, START, OTHER_PID)
        trace.sample(13, SECRET, pid=OTHER_PID)
        self.assert_no_secret(self.trim(trace, "--process", PID))

    def test_thread_names_are_kept_whatever_their_time(self):
        trace = self.waiting()
        trace.kernel(2, 5, 72, pack("<II", PID, TID) + utf16("Worker"))
        trace.kernel(2, 5, 72, pack("<II", OTHER_PID, OTHER_TID) + utf16("Secret"))
        trimmed = self.trim(trace, "--process", PID, "--from", 0.03)
        self.assertIn(utf16("Worker"), trimmed.read_bytes())
        self.assert_no_secret(trimmed)

    def test_parts_that_share_switches_give_each_once(self):
        trace = self.waiting()
        for first, second in (
            (["--to", 0.035], ["--from", 0.035]),
            (["--process", PID], ["--process", OTHER_PID]),
        ):
            parts = [self.trim(trace, *first), self.trim(trace, *second)]
            for order in (parts, parts[::-1]):
                self.assertEqual(self.times(self.trim(*order), "Kernel.Thread:36"), [10, 20, 30, 40, 50, 60])
                self.assertEqual(
                    self.stacks(*order, "--event", "Kernel.Thread:36"),
                    self.stacks(trace, "--event", "Kernel.Thread:36"),
                )

    def test_a_lock_wait_goes_with_its_start(self):
        for trace in (app_trace(), Nettrace()):
            trace.rundown(1, [WORK])
            trace.clr(10, RUNTIME, 81, 1, bytes(3), stack=[WORK.inside])
            trace.clr(30, RUNTIME, 91, 1, pack("<3xd", 20e6))
            trace.event(40)
            early, late = self.trim(trace, "--to", 0.02), self.trim(trace, "--from", 0.02)
            whole = self.folded(trace, "--metric", "contention")
            self.assertEqual(self.folded(early, "--metric", "contention"), whole)
            self.assertEqual(self.folded(early, late, "--metric", "contention"), whole)


class Files(Needs):
    def names(self, trace):
        events = self.events(trace, "--provider", "Kernel.FileIO")
        return [event["fields"]["FileName"] for event in events if "FileName" in event["fields"]]

    def test_a_key_keeps_only_the_names_that_it_had_for_kept_events(self):
        trace = machine()
        trace.disk_read(5, 1, 7)
        trace.file_name(6, NAME_DELETED, 7, "first")
        trace.file_name(10, NAME_CREATED, 7, "Secret")
        trace.disk_read(11, 1, 7, OTHER_TID)
        trace.file_name(12, NAME_DELETED, 7, "Secret")
        trace.file_name(20, NAME_CREATED, 7, "second")
        trace.disk_read(31, 1, 7)
        trace.disk_read(32, 1, 8)
        trace.disk_read(33, 1, 9)
        trace.file_name(40, NAME_CREATED, 9, "Secret")
        for key, name in ((7, "second"), (8, "third"), (9, "Secret"), (10, "Secret")):
            trace.file_name(90, NAME_RUNDOWN, key, name)
        trimmed = self.trim(trace, "--process", PID)
        self.assertEqual(self.names(trimmed), ["first", "second", "second", "third"])
        self.assert_no_secret(trimmed)
        for options in ([], ["--provider", "Kernel.DiskIO"]):
            trimmed = self.trim(trace, "--from", 0.03, "--to", 0.035, *options)
            self.assertEqual(self.names(trimmed), ["second", "second", "third"])

    def test_the_process_that_wrote_a_rundown_does_not_own_its_names(self):
        trace = machine()
        trace.process(0, pid=8, name="Recorder.exe")  # the builder's headers name it
        trace.file_name(90, NAME_RUNDOWN, 7, "Secret")
        self.assert_no_secret(self.trim(trace, "--process", "Recorder"))

    def test_a_transfer_is_kept_with_both_ends_its_stack_and_its_name(self):
        trace = machine()
        for start, method in ((10, IDLE), (30, WORK), (50, MAIN)):
            trace.disk_start(start, 1)
            trace.stack(start + 0.1, start, [method.inside])
            trace.disk_read(start + 10, 1, start)
            trace.file_name(90, NAME_RUNDOWN, start, method.name)
        for span in ((0.025, 0.035), (0.035, 0.045)):
            trimmed = self.trim(trace, "--from", span[0], "--to", span[1])
            self.assertEqual(self.times(trimmed, "Kernel.DiskIO"), [30, 40])
            self.assertEqual(self.stacks(trimmed, "--metric", "events"), {"Work": 1})
            self.assertEqual(self.names(trimmed), ["Work"])

    def test_a_hard_fault_keeps_its_read_and_its_name(self):
        trace = machine()
        trace.disk_read(5, 1, 7)
        trace.disk_read(19, 1, 7)
        trace.hard_fault(21, 10, 7)
        trace.file_name(90, NAME_RUNDOWN, 7, "paged")
        trimmed = self.trim(trace, "--from", 0.02, "--to", 0.03)
        self.assertEqual((self.times(trimmed, "Kernel.DiskIO"), self.names(trimmed)), ([19], ["paged"]))

    def test_a_file_operation_keeps_its_end_and_the_opening_of_its_file(self):
        trace = machine()
        for time, name in ((2, "Secret"), (5, "opened")):
            trace.kernel(time, 4, 64, trace.pointers(1, 7) + pack("<I12x", TID) + utf16(name), version=3)
            trace.kernel(time + 1, 4, 76, trace.pointers(1, 0) + bytes(4), version=3)
        trace.kernel(20, 4, 67, bytes(8) + trace.pointers(1, 7, 9) + pack("<I8x", TID), version=3)
        trace.kernel(40, 4, 76, trace.pointers(1, 0) + bytes(4), version=3)
        trimmed = self.trim(trace, "--process", PID, "--from", 0.01, "--to", 0.03)
        self.assertEqual(
            (self.times(trimmed, "Kernel.FileIO"), self.names(trimmed)), ([5, 20, 40], ["opened"])
        )

    def test_a_registry_operation_keeps_the_name_of_its_key(self):
        trace = machine()
        for time, opcode, key, name in ((20, 16, 7, "value"), (90, 25, 7, "Software"), (90, 25, 8, "Secret")):
            trace.kernel(time, 9, opcode, bytes(16) + trace.pointers(key) + utf16(name))
        trimmed = self.trim(trace, "--to", 0.03)
        self.assertIn(utf16("Software"), trimmed.read_bytes())
        self.assertEqual(self.times(trimmed, "Kernel.Registry"), [20, 90])


@needs_corpus
@needs_judge
class Corpus(Needs):
    def test_a_process_keeps_its_thread_time(self):
        path = CORPUS / "etl/win11-no-rundown.etl"
        for pid, blocked in ((9144, 20909.3), (40356, 3461.0), (48348, 1219.3)):
            kept = self.thread_time(self.trim(path, "--process", pid), f"({pid})")
            self.assertEqual(kept, self.thread_time(path, f"({pid})"))
            self.assertAlmostEqual(kept["BLOCKED_TIME"], blocked, delta=0.2)

    def test_a_thread_keeps_its_thread_time(self):
        path = CORPUS / "etl/win11-no-rundown.etl"
        kept = self.thread_time(self.trim(path, "--thread", 41188), "Thread (41188)")
        self.assertEqual(kept, self.thread_time(path, "Thread (41188)"))
        self.assertIn("BLOCKED_TIME", kept)

    def test_a_time_range_invents_no_cpu_time(self):
        path = CORPUS / "etl/win11-no-rundown.etl"
        early, late = (
            self.thread_time(self.trim(path, option, 3), "(9144)") for option in ("--to", "--from")
        )
        self.assertLessEqual(max(early["CPU_TIME"], late["CPU_TIME"]), 596.6)
        self.assertGreaterEqual(early["CPU_TIME"] + late["CPU_TIME"], 596)
