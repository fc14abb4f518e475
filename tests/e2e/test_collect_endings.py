"""However a recording ends, its frames have names and its target is left alone."""

import json
import resource
import signal
import subprocess
from pathlib import Path

from harness import HAS_JUDGE, JITSTACK, needs_runtimes, samples_with
from recording import VERSIONS, Recording, needs_root
from tools import DOTNET_TRACE

# For tests that count named frames. In so short a recording the kernel's sampler has too few to tell 99.9%.
RUNTIME_SAMPLER = ("--sampler", "runtime")


@needs_runtimes
class Endings(Recording):
    def working(self, version, *options):
        target = self.start(version)
        recorder = self.record("-p", target.pid, *options)
        self.await_snapshot(recorder)
        # Long enough to outweigh the few frames without a name that loading an assembly gives.
        for command in ("warm 100", "late 250", "precompiled 4000"):
            self.tell(target, command)
        return target, recorder

    def assert_all_read_it(self, trace):
        self.assertGreaterEqual(self.named_share(trace), 0.999)
        if HAS_JUDGE:
            self.assertGreaterEqual(self.named_share_of(self.judge_folded(trace)), 0.999)
            self.assertFalse(self.judge(trace)["timeInversion"])
        self.assertIn("Functions (Exclusive)", self.execute([*DOTNET_TRACE, "report", trace, "topN"]).out)

    def test_every_end_of_the_target_on_every_runtime(self):
        for version in VERSIONS:
            for ending in (signal.SIGKILL, signal.SIGTERM, "failfast", "throw", "return"):
                with self.subTest(version=version, ending=ending):
                    target, recorder = self.working(version, *RUNTIME_SAMPLER)
                    if isinstance(ending, str):
                        self.tell(target, ending)
                    else:
                        target.send_signal(ending)
                    closing = self.finish(recorder)
                    self.assertRegex(closing, r"(99\.9\d|100\.00)% of frames named")
                    if ending in (signal.SIGKILL, "return"):
                        self.assertIn("target exited" if ending == "return" else "target died", closing)
                    self.assert_all_read_it(recorder.trace)
                    self.assertGreater(samples_with(self.folded(recorder.trace), "Subject.Precompiled"), 10)

    def test_recorder_and_target_are_both_killed(self):
        for version in VERSIONS:
            with self.subTest(version=version):
                target, recorder = self.working(
                    version, "--providers", "Subject-Events", "--sampling", "on", *RUNTIME_SAMPLER
                )
                self.tell(target, "step 1")
                self.tell(target, "precompiled 1000")
                self.eventually(lambda trace=recorder.trace: self.count(trace, "Subject-Events:Step"))
                recorder.kill()
                target.kill()
                recorder.wait()
                self.assertGreaterEqual(self.named_share(recorder.trace), 0.999)
                self.assertEqual(self.count(recorder.trace, "Subject-Events:Step"), 1)

    def threads(self, target):
        return list(Path(f"/proc/{target.pid}/task").iterdir())

    def test_every_way_to_stop_leaves_the_target_running_and_unsampled(self):
        for version, way in zip(
            VERSIONS * 2,
            (signal.SIGINT, signal.SIGTERM, "\n", signal.SIGHUP) + (signal.SIGKILL,) * 4,
            strict=True,
        ):
            with self.subTest(version=version, way=way):
                target = self.start(version)
                before = len(self.threads(target))
                recorder = self.record("-p", target.pid, "--providers", "Subject-Events", "--sampling", "on")
                self.await_snapshot(recorder)
                self.assertEqual(self.tell(target, "enabled"), "True")
                self.assertGreaterEqual(len(self.threads(target)), before + 2)
                if way == "\n":
                    recorder.stdin.write(way)
                    recorder.stdin.flush()
                else:
                    recorder.send_signal(way)
                if way != signal.SIGKILL:
                    self.assertIn("Stopped on request", self.finish(recorder))
                    self.assertTrue(self.info(recorder.trace)["complete"])
                self.eventually(lambda target=target: self.tell(target, "enabled") == "False")
                self.eventually(lambda target=target, before=before: len(self.threads(target)) <= before)

    def test_a_killed_recorder_ends_even_a_session_that_has_no_events(self):
        target = self.start()
        recorder = self.record("-p", target.pid, "--profile", "none", "--providers", "Subject-Events")
        self.eventually(lambda: self.tell(target, "enabled") == "True")
        # Once this event has arrived the runtime has nothing to send, so no failed write ends the session.
        self.tell(target, "step 1")
        self.eventually(lambda: recorder.trace.exists() and self.count(recorder.trace, "Subject-Events:Step"))
        recorder.kill()
        self.eventually(lambda: self.tell(target, "enabled") == "False")

    def test_an_output_that_takes_no_more_is_finished_all_the_same(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (2_500_000, 2_500_000))

        target = self.start()
        recorder = self.record(
            "-p",
            target.pid,
            "--providers",
            "Subject-Events",
            "--sampling",
            "on",
            "--clrevents",
            "gc",
            "--clreventlevel",
            5,
            *RUNTIME_SAMPLER,
            preexec_fn=limit,
        )
        self.await_snapshot(recorder)  # or the limit can be reached before the rundown is whole
        self.tell(target, "warm 4000")  # to outweigh a few stubs at the start, which only their DLL names
        self.eventually(lambda: self.tell(target, "allocate 200") and recorder.poll() is not None)
        self.assertIn("output took no more", self.finish(recorder, status=1))
        self.assertIn("File too large", recorder.err)
        self.assertEqual(self.tell(target, "enabled"), "False")
        self.assert_all_read_it(recorder.trace)

    @needs_root
    def test_a_disk_that_is_or_becomes_full(self):
        disk, target = self.folder / "disk", self.start()
        disk.mkdir()

        def record_on(size):
            """The disk goes with its namespace, so the trace is copied out."""
            script = f'mount -t tmpfs -o size={size} x disk; echo old >disk/t; ! "$@" && cp disk/t t.nettrace'
            options = ("-p", target.pid, "--profile", "cpu-sampling,gc-verbose", "-o", "disk/t")
            command = ["unshare", "-m", "sh", "-c", script, "sh", JITSTACK, "collect", *options]
            return self.spawn(command, cwd=self.folder)

        recorder = record_on("300k")
        self.assertEqual(self.finish(recorder), "")
        self.assertIn("No space left", recorder.err)
        self.assertEqual((self.folder / "t.nettrace").read_text(), "old\n")

        recorder = record_on("3m")
        recorder.trace = Path(f"/proc/{recorder.pid}/cwd/disk/t")  # as its namespace sees it
        self.eventually(lambda: recorder.trace.exists() and recorder.trace.stat().st_size > 1000)
        self.await_snapshot(recorder)  # or the disk can fill before the rundown is whole
        self.eventually(lambda: self.tell(target, "allocate 200") and recorder.poll() is not None)
        self.assertIn("lost but what the output did not take", self.finish(recorder))
        self.assertIn("No space left", recorder.err)
        self.assertFalse(self.info(self.folder / "t.nettrace")["complete"])  # though the file is closed
        self.assertRegex(self.jitstack("info", self.folder / "t.nettrace").out, r"events, complete\n")
        if HAS_JUDGE:
            self.assertGreater(self.judge(self.folder / "t.nettrace")["cpuSamples"]["method"], 100)

    def test_a_second_interrupt_does_not_wait_for_a_stopped_target(self):
        target = self.start()
        recorder = self.record("-p", target.pid)
        self.await_snapshot(recorder)
        target.send_signal(signal.SIGSTOP)
        self.eventually(lambda: recorder.send_signal(signal.SIGINT) or recorder.poll() is not None)
        self.finish(recorder)
        self.assertIn("not waited for", recorder.err)
        self.assertGreater(self.info(recorder.trace)["events"], 100)
        if HAS_JUDGE:
            self.assertGreater(self.judge(recorder.trace)["rawEvents"], 100)
        target.send_signal(signal.SIGCONT)
        self.assertEqual(self.tell(target, "warm 10"), "done")

    def test_a_snapshot_that_overflows_is_taken_again(self):
        target = self.start("8")
        self.tell(target, "methods 12000")
        done = self.jitstack(
            "collect",
            "-p",
            target.pid,
            "--buffersize",
            1,
            "--rundown",
            "start",
            "--sampling",
            "off",
            "--duration",
            "0.1",
            "-o",
            self.folder / "t.nettrace",
        )
        self.assertIn("taken again", done.err)
        info = self.info(self.folder / "t.nettrace")
        self.assertTrue(info["complete"])
        self.assertGreater(info["processes"][0]["methods"], 12000)

    def test_a_stream_is_trimmed_and_listed_as_it_arrives(self):
        target = self.start()
        recorder = self.spawn(
            [JITSTACK, "collect", "-p", target.pid, "--providers", "Subject-Events", "-o", "-"]
        )
        trimmer = self.spawn(
            [JITSTACK, "trim", "-", "--provider", "Subject-Events", "-o", "-"], stdin=recorder.stdout
        )
        lister = self.spawn(
            [JITSTACK, "events", "-", "--json", "--event", "Subject-Events:Step"], stdin=trimmer.stdout
        )
        self.eventually(lambda: self.tell(target, "enabled") == "True")
        for number in (1, 2):
            self.tell(target, f"step {number}")
            self.assertEqual(json.loads(lister.stdout.readline())["fields"]["number"], number)
        for process in (recorder, trimmer, lister):  # as Ctrl+C does
            process.send_signal(signal.SIGINT)
        self.assertEqual([process.wait(60) for process in (recorder, trimmer, lister)], [0, 0, 0])
        self.assertEqual(lister.stderr.read(), "")

    def test_a_stream_is_finished_like_a_file(self):
        target = self.start()
        with open(self.folder / "stream.nettrace", "wb") as output:
            recorder = self.spawn(
                [JITSTACK, "collect", "-p", target.pid, "-o", "-", *RUNTIME_SAMPLER], stdout=output
            )
        recorder.trace = Path(output.name)
        self.eventually(lambda: recorder.trace.stat().st_size > 10000)
        self.await_snapshot(recorder)
        self.tell(target, "precompiled 4000")
        target.kill()
        self.assertEqual(recorder.wait(60), 0)
        self.assert_all_read_it(recorder.trace)

    def test_a_reader_that_stalls_does_not_hold_up_a_stop(self):
        target = self.start()
        options = ("-p", target.pid, "--providers", "Subject-Events", "-o", "-")
        recorder = self.spawn([JITSTACK, "collect", *options])
        self.assertRegex(recorder.stderr.readline(), "^Recording")
        self.eventually(lambda: self.tell(target, "enabled") == "True")
        self.tell(target, "flood 20000")  # more than a pipe holds
        recorder.terminate()
        self.assertEqual(recorder.wait(60), 1)
        self.assertIn("stopped reading", recorder.stderr.read())
        self.assertEqual(self.tell(target, "enabled"), "False")

    def stalled(self, *options):
        target = self.start()
        options = ("-p", target.pid, "--providers", "Subject-Events", "-o", "-", *options)
        recorder = self.spawn([JITSTACK, "collect", *options])
        self.assertRegex(recorder.stderr.readline(), "^Recording")
        self.eventually(lambda: self.tell(target, "enabled") == "True")
        self.tell(target, "flood 100000")
        return target, recorder

    def test_a_reader_that_stalls_does_not_prolong_the_duration(self):
        target, recorder = self.stalled("--duration", 2)
        self.eventually(lambda: self.tell(target, "enabled") == "False")
        self.assertEqual(recorder.wait(60), 1)
        self.assertIn("stopped reading", recorder.stderr.read())

    def test_a_reader_that_pauses_lets_the_target_exit_and_gets_everything(self):
        target, recorder = self.stalled()
        target.stdin.close()
        self.assertEqual(target.wait(60), 0)
        trace = self.save(recorder.stdout.buffer.read(), "t.nettrace")
        self.assertEqual(recorder.wait(60), 0)
        self.assertEqual(self.count(trace, "Subject-Events:Step"), 100000)
        self.assertTrue(self.info(trace)["complete"])

    def test_a_stopped_target_is_not_waited_for_and_is_released_when_it_continues(self):
        target = self.start()
        recorder = self.record("-p", target.pid, "--providers", "Subject-Events", "--sampling", "on")
        self.await_snapshot(recorder)
        target.send_signal(signal.SIGSTOP)
        recorder.terminate()
        self.assertEqual(recorder.wait(60), 0)
        self.assertIn("not waited for", recorder.stderr.read())
        self.assertIn("is stopped", self.error("collect", "-p", target.pid, cwd=self.folder))
        self.assertEqual(list(self.folder.glob(f"{self.program.stem}_*")), [])
        target.send_signal(signal.SIGCONT)
        self.eventually(lambda: self.tell(target, "enabled") == "False")

    def test_a_reader_that_leaves_ends_the_recording(self):
        target = self.start()
        recorder = self.spawn([JITSTACK, "collect", "-p", target.pid, "-o", "-"])
        subprocess.run(
            [JITSTACK, "events", "-", "-n", "3"], stdin=recorder.stdout, capture_output=True, check=True
        )
        recorder.stdout.close()
        self.assertEqual(recorder.wait(60), 0)
