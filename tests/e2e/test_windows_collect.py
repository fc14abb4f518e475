"""Records the win-64 .NET runtime in JITSTACK_WINDOWS_DOTNET under Wine."""

import json
import os
import signal
import unittest
from functools import partial

from harness import needs_judge, needs_runtimes, samples_with
from recording import Recording, build_program
from wine import WindowsCase, windows_path

DOTNET = windows_path(os.environ.get("JITSTACK_WINDOWS_DOTNET")) + "\\dotnet.exe"


@needs_runtimes
@unittest.skipUnless("JITSTACK_WINDOWS_DOTNET" in os.environ, "JITSTACK_WINDOWS_DOTNET is not set")
class Collect(WindowsCase):
    tell, eventually, count = Recording.tell, Recording.eventually, Recording.count
    await_snapshot, await_samples = Recording.await_snapshot, Recording.await_samples

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = build_program("Subject", cls.exe.parent)

    def setUp(self):
        super().setUp()
        self.wine_variables = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
        self.command = [DOTNET, windows_path(self.program)]
        self.trace = self.folder / "recording.nettrace"

    def start(self, **variables):
        target = self.spawn(*self.command, **variables)
        self.assertEqual(self.tell(target, "warm 100"), "done")
        return target

    def record(self, *words):
        recorder = self.spawn(self.exe, "collect", "--force", "-o", self.trace, *words)
        recorder.trace = self.trace
        self.assertRegex(recorder.stderr.readline(), "^(Recording|Waiting)")
        return recorder

    def named_share(self, trace):
        """On Windows, where the runtime's DLLs are found."""
        frames = json.loads(self.windows("info", "--json", trace).out)["frames"]
        self.assertGreater(frames["total"], 500)
        return frames["named"] / frames["total"]

    def listed(self):
        return [
            each for each in json.loads(self.windows("ps", "--json").out) if each["name"] == self.program.stem
        ]

    @needs_judge
    def test_a_killed_process_is_named(self):
        target = self.start()
        # A sample in which the runtime calls back into managed code can have a frame that nothing names.
        # Loading an assembly gives some, and so does the start of a session; see docs/reference/collect.md.
        self.tell(target, "precompiled 100")
        [listed] = self.listed()
        self.assertEqual(listed["command_line"], " ".join(self.command))
        recorder = self.record("-p", listed["pid"])
        self.await_snapshot(recorder)
        # One is compiled before the recording, and one in it. Under Wine, code is sampled where it allocates.
        methods = {"Subject.Precompiled": "precompiled 2000", "Subject.Late": "late 2000"}
        for method, command in methods.items():
            self.await_samples(self.trace, method, 100, work=partial(self.tell, target, command))
        target.kill()
        self.assertIn("The target died", self.finish(recorder))
        self.assertGreaterEqual(self.named_share(self.trace), 0.999)
        self.assertIn("CPU time, measured for each thread", self.windows("report", self.trace).out)
        words = [
            "convert",
            "--format",
            "folded",
            "--il",
            "-o",
            "-",
            self.trace,
            "--symbols",
            self.program.parent,
        ]
        words += ["--symbols", os.environ["JITSTACK_WINDOWS_DOTNET"]]
        self.assertTrue(self.windows(*words).out == self.jitstack(*words).out)
        for method in methods:
            self.assertGreater(samples_with(self.folded(self.trace), method), 0)
        self.assertGreater(samples_with(self.judge_folded(self.trace), "Subject.Late"), 0)
        self.assertEqual(self.listed(), [])

    def test_a_rolling_recording_replaces_its_open_file(self):
        target = self.start()
        recorder = self.record("-n", self.program.name, "--keep-last", "0.5s")
        self.await_snapshot(recorder)
        self.tell(target, "warm 2000")
        recorder.send_signal(signal.SIGINT)
        self.assertIn("kept the last", self.finish(recorder))
        self.assertEqual([path.name for path in self.folder.glob("recording*")], [self.trace.name])
        self.assertEqual(self.info(self.trace)["processes"][0]["rundown"], "complete")

    def test_ctrl_c_enter_and_duration_stop_in_good_order(self):
        target = self.start()
        pipe = self.listed()[0]["socket"]
        for cause, interrupts, words in (
            ("on request", True, ["--dport", pipe + ",connect"]),
            ("after the duration", False, ["-n", self.program.name, "--duration", "0.3s"]),
        ):
            with self.subTest(words):
                recorder = self.record(*words)
                self.tell(target, "warm 200")
                if interrupts:
                    recorder.send_signal(signal.SIGINT)
                self.assertIn("Stopped " + cause, self.finish(recorder))
                self.assertTrue(self.info(self.trace)["complete"])
        words = [
            "relay",
            windows_path(self.exe),
            "collect",
            "-n",
            self.program.stem,
            "--force",
            "-o",
            self.trace,
        ]
        relay = self.spawn(self.probe, *words)
        self.assertIn("Enter or Ctrl+C stops", relay.stderr.readline())
        print("\r", file=relay.stdin, flush=True)
        self.assertIn("Stopped on request", relay.stderr.read())

    def test_a_killed_recorder_leaves_a_trace_and_a_live_target(self):
        target = self.start()
        recorder = self.record("-n", self.program.stem)
        self.await_snapshot(recorder)
        self.await_samples(self.trace, "Subject.Main")
        recorder.kill()
        self.assertEqual(self.tell(target, "warm 200"), "done")
        self.assertGreater(self.info(self.trace)["frames"]["named"], 0)
        self.assertEqual(os.listdir(self.folder), [self.trace.name])

    def test_a_command_is_recorded_from_its_start_to_standard_output(self):
        words = ["--show-child-io", "-o", "-", "--", *self.command, "late 300", "spawn", "exit 7"]
        with open(self.trace, "wb") as file:
            done = self.windows("collect", *words, stdout=file, status=7)
        self.assertIn("child 5", done.err)
        self.assertGreaterEqual(self.named_share(self.trace), 0.99)  # it is mostly start-up

    def test_a_command_ends_with_the_recording(self):
        words = ["--duration", "0.5s", "--kill-after", "2", "--", "cmd", "/c", *self.command, "warm 999000"]
        done = self.windows("collect", *words, cwd=self.folder)
        self.assertRegex(done.out, rf"after the duration.* to {self.program.stem}_\d+_\d+\.nettrace")
        self.assertEqual(self.listed(), [])

    def test_a_reader_that_pauses_lets_the_target_exit(self):
        target = self.start()
        pid = self.listed()[0]["pid"]
        reader = self.start(PIPED=windows_path(self.exe))  # a pipe from here is no Windows pipe
        self.tell(reader, f"pipe collect -p {pid} --providers Subject-Events -o -")
        self.eventually(lambda: self.tell(target, "enabled") == "True")
        self.tell(target, "flood 100000")
        target.stdin.close()
        self.assertEqual(target.wait(60), 0)
        self.assertEqual(self.tell(reader, f"drain {windows_path(self.trace)}"), "writer 0")
        self.assertEqual(self.count(self.trace, "Subject-Events:Step"), 100000)

    def test_a_runtime_connects_to_the_port(self):
        port = f"port-{os.getpid()}"
        recorder = self.record("--diagnostic-port", port)
        target = self.start(DOTNET_DiagnosticPorts=port)
        self.tell(target, "late 300")
        self.tell(target, "return")
        self.assertIn("The target exited", self.finish(recorder))
        self.assertGreater(samples_with(self.folded(self.trace), "Subject.Late"), 0)

    def test_refusals(self):
        def refusal(*words):
            return self.windows("collect", "-o", self.trace, *words, status=1).err

        self.assertIn("no process has the id", refusal("-p", 2000000))
        self.assertIn("no .NET process is named", refusal("-n", "nobody"))
        self.assertIn("No such file", refusal("--diagnostic-port", "nothing,connect"))
        self.assertIn("ended with status 3", refusal("--", "cmd", "/c", "exit 3"))
        self.assertIn("cannot run missing", refusal("--", "missing"))
        self.assertEqual(os.listdir(self.folder), [])
