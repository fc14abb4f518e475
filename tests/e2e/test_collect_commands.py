"""A command that `collect` starts runs and ends as it would without it."""

import json
import os
import pty
import shlex
import signal
from pathlib import Path

from harness import JITSTACK, needs_dotnet, needs_runtimes, samples_with
from recording import Recording, dotnet
from tools import DOTNET_TRACE


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def sleeps_and_handles_sigterm(pid):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return "sleeping" in status["State"] and int(status["SigCgt"], 16) >> (signal.SIGTERM - 1) & 1


@needs_runtimes
class Commands(Recording):
    def launch(self, *words, **options):
        """Returns once the program has run its commands, of which the last must be `ready`."""
        recorder = self.record(*words, cwd=self.folder, **options)
        ready = self.folder / "ready"
        self.eventually(lambda: ready.exists() and ready.read_text())
        recorder.target = int(ready.read_text())
        ready.unlink()
        self.addCleanup(lambda: is_running(recorder.target) and os.kill(recorder.target, signal.SIGKILL))
        return recorder

    def script(self, version, *commands):
        return shlex.join(map(str, (dotnet(version), self.program, *commands)))

    def test_a_slow_shutdown_is_recorded_to_its_end(self):
        recorder = self.launch("--", dotnet("10"), self.program, "patient 6000", "ready")
        recorder.terminate()
        self.await_samples(recorder.trace, "Subject.WorkUntil")
        (self.folder / "finish").touch()
        self.assertIn("Stopped on request", self.finish(recorder))
        self.assertIn("shutdown", recorder.err)
        self.assertTrue((self.folder / "lingered").exists())
        self.assertGreater(samples_with(self.folded(recorder.trace), "Subject.WorkUntil"), 0)

    def test_a_crash_in_the_shutdown_is_a_death(self):
        waiting_script = (
            "sh",
            "-c",
            f"trap : TERM; {self.script('10', 'fragile', 'ready', 'warm 999000')}; exit $?",
        )
        for command in ((dotnet("10"), self.program, "fragile", "ready", "warm 999000"), waiting_script):
            recorder = self.launch("--", *command)
            recorder.terminate()
            self.assertIn("target died", self.finish(recorder, 128 + signal.SIGABRT))
            info = self.info(recorder.trace)
            self.assertEqual((info["ending"], info["complete"]), ("died", False))

    def test_a_slow_shutdown_is_awaited_after_the_duration(self):
        recorder = self.launch("--duration", 3, "--", dotnet("8"), self.program, "linger 6000", "ready")
        self.assertIn("after the duration", self.finish(recorder))
        self.assertIn("Waiting for the command", recorder.err)
        self.assertTrue((self.folder / "lingered").exists())

    def test_a_command_that_does_not_end_is_killed_with_a_warning(self):
        recorder = self.launch(
            "--kill-after", 0.5, "--", dotnet("8"), self.program, "graceful 999000", "ready"
        )
        recorder.terminate()
        self.finish(recorder)
        self.assertIn("was killed", recorder.err)
        self.assertFalse(is_running(recorder.target))
        self.assertTrue(self.info(recorder.trace)["complete"])

    def test_the_runtime_behind_scripts_ends_too(self):
        for version in ("6", "10"):
            inner = self.script(version, "ready", "warm 999000") + "; touch went-on"
            recorder = self.launch("--", "sh", "-c", f"sh -c {shlex.quote(inner)}; touch went-on")
            recorder.terminate()
            self.assertIn("Stopped on request", self.finish(recorder))
            self.assertFalse(is_running(recorder.target))
            self.assertFalse((self.folder / "went-on").exists())
            self.assertTrue(self.info(recorder.trace)["complete"])

    def test_a_command_reads_the_input_to_its_end(self):
        recorder = self.launch("--", dotnet("8"), self.program, "ready")
        recorder.stdin.write("\nlate 200\n")
        recorder.stdin.close()
        self.assertIn("target exited", self.finish(recorder))
        self.assertGreater(samples_with(self.folded(recorder.trace), "Subject.Late"), 0)

    def test_a_terminal_has_enter_to_stop_and_ctrl_d_to_end_the_input(self):
        for key, closing in ((b"\n", "Stopped on request"), (b"\x04", "target exited")):
            keyboard, terminal = pty.openpty()
            self.addCleanup(os.close, keyboard)
            words = ("--", dotnet("8"), self.program, "ready")
            # Opening it makes it the terminal of the new session.
            recorder = self.launch(
                *words,
                stdin=terminal,
                start_new_session=True,
                preexec_fn=lambda terminal=terminal: os.close(os.open(os.ttyname(terminal), os.O_RDWR)),
            )
            os.close(terminal)
            os.write(keyboard, key)
            self.assertIn(closing, self.finish(recorder))

    def test_a_survivor_can_start_runtimes_after_the_recorder_has_gone(self):
        os.mkfifo(self.folder / "go")
        later = self.script("8", "exit 5")
        survivor = f"(read x <go; timeout -s KILL 30 {later}; echo $? >status) &"
        status = self.folder / "status"
        for ending in (signal.SIGKILL, None):
            recorder = self.launch("--", "sh", "-c", f"{survivor} {self.script('10', 'ready')}")
            if ending:
                recorder.send_signal(ending)
            recorder.stdin.close()
            recorder.wait(60)
            (self.folder / "go").write_text("\n")
            self.eventually(lambda: status.exists() and status.read_text())
            self.assertEqual(status.read_text(), "5\n")
            status.unlink()
            self.eventually(lambda: not list(self.folder.glob("jitstack-*")))

    def test_an_output_that_takes_nothing_ends_the_command(self):
        command = (dotnet("10"), self.program, "warm 200", "exit 0")
        recorder = self.spawn([JITSTACK, "collect", "-o", "/dev/full", "--", *command])
        self.finish(recorder, status=1)
        self.assertIn("No space left", recorder.err)
        self.assertNotIn("killed before", recorder.err)
        self.assertNotIn(self.program.stem, self.jitstack("ps").out)

    def await_fifo_reader(self):
        fifo = self.folder / "fifo"
        os.mkfifo(fifo)
        command = ("sh", "-c", "touch started; " + self.script("8", "warm 50", "exit 0"))
        recorder = self.spawn([JITSTACK, "collect", "-o", fifo, "--", *command], cwd=self.folder)
        self.eventually(lambda: sleeps_and_handles_sigterm(recorder.pid))
        return recorder, fifo

    def test_the_wait_for_a_fifos_reader_can_be_stopped(self):
        recorder, _ = self.await_fifo_reader()
        recorder.terminate()
        self.finish(recorder, status=1)
        self.assertIn("had a reader", recorder.err)
        self.assertFalse((self.folder / "started").exists())

    def test_a_fifos_reader_can_come_late(self):
        recorder, fifo = self.await_fifo_reader()
        trace = fifo.read_bytes()
        self.finish(recorder)
        self.assertTrue(self.info(self.save(trace))["complete"])

    def test_a_trace_is_replaced_only_by_force_and_refused_before_the_start(self):
        trace, side = self.folder / "t.nettrace", self.folder / "u.html"
        command = ("--", "sh", "-c", "touch started; " + self.script("8", "warm 50", "exit 0"))
        self.jitstack("collect", "-o", trace, *command, cwd=self.folder)
        old = trace.read_bytes()
        side.write_bytes(old)
        for path, options in ((trace, ("-o", trace)), (side, ("-o", "u.nettrace", "--format", "html"))):
            (self.folder / "started").unlink()
            self.assertIn("--force", self.error("collect", *options, *command, cwd=self.folder))
            self.assertEqual((path.read_bytes(), (self.folder / "started").exists()), (old, False))
            self.jitstack("collect", "--force", *options, *command, cwd=self.folder)
            self.assertNotEqual(path.read_bytes(), old)

    def test_recordings_that_start_together_get_different_names(self):
        target = self.start()
        words = [JITSTACK, "collect", "-p", target.pid, "--profile", "none", "--duration", "0.1"]
        for recorder in [self.spawn(words, cwd=self.folder) for _ in range(6)]:
            self.finish(recorder)
        traces = list(self.folder.glob("*.nettrace"))
        self.assertEqual([self.info(trace)["complete"] for trace in traces], [True] * 6)

    def test_the_file_says_what_ran_and_how_it_ended(self):
        for kills, cause, status in ((False, 5, 7), (True, 6, 137)):
            recorder = self.launch("--", dotnet("8"), self.program, "warm 300", "ready")
            if kills:
                os.kill(recorder.target, signal.SIGKILL)
            else:
                print("exit 7", file=recorder.stdin, flush=True)
            self.finish(recorder, status)
            lines = self.jitstack("events", recorder.trace, "--json", "--provider", "Jitstack").out
            notes = {event["event"]: event["fields"] for event in map(json.loads, lines.splitlines())}
            self.assertEqual(
                (notes["Target"]["ProcessName"], notes["Target"]["JitEvents"]), (self.program.stem, 1)
            )
            self.assertEqual(
                notes["Ending"],
                {
                    "Cause": cause,
                    "Abandoned": 0,
                    "CutShort": 0,
                    "ExitStatus": status,
                    "Signal": 9 * kills,
                    "KernelOnly": 0,
                },
            )

    @needs_dotnet
    def test_dotnet_trace_charges_no_time_to_the_notes(self):
        trace = self.folder / "t.nettrace"
        self.jitstack("collect", "-o", trace, "--", dotnet("8"), self.program, "warm 300", "exit 0")
        report = self.execute([*DOTNET_TRACE, "report", trace, "topN", "-n", "500"]).out
        self.assertIn("Subject.", report)
        self.assertNotIn("Jitstack", report)
        self.assertNotIn("Universal", report)
