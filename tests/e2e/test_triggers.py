"""A recorder saves its window on request or at trouble, and follows a process through its restarts."""

import json
import os
import re
import shutil
import signal
import socket
import stat
from datetime import datetime, timedelta
from pathlib import Path
from struct import pack

from crashing import LIGHT, THROW_EVENT, Crashing
from harness import HAS_JUDGE, JITSTACK, Case, needs_runtimes, samples_with
from nettrace_builder import Nettrace
from recording import needs_root


@needs_runtimes
class Triggers(Crashing):
    def next_saved(self, recorder, reason):
        """The file, and what it says of its trigger."""
        line = recorder.stdout.readline()
        self.assertRegex(line, f"^Saved .*, because {reason}")
        path, words = re.fullmatch(r"Saved (.*), because (.*)\.\n", line).groups()
        info = self.info(path)
        self.assertEqual((info["complete"], info["ending"]), (True, "stopped"))
        self.assertIn(f"Saved: because {words}, ", " ".join(self.jitstack("info", path).out.split()))
        return Path(path), info["trigger"]

    def saved_files(self):
        return sorted(self.folder.glob("recording*_*"))

    def stop(self, recorder):
        recorder.terminate()
        return self.finish(recorder)

    def events(self, trace, selector):
        return list(
            map(json.loads, self.jitstack("events", trace, "--json", "--event", selector).out.splitlines())
        )

    def test_an_exception_is_saved_with_its_stack_and_the_recording_goes_on(self):
        target = self.start()
        recorder = self.attach(target, "--keep-last", 20, "--save-on-exception", "Exception,timeoutexception")
        self.await_snapshot(recorder)
        self.tell(target, "spin 300")
        self.tell(target, "handle")
        path, trigger = self.next_saved(recorder, "System.TimeoutException was thrown")
        self.assertRegex(path.name, r"^recording1_\d{8}_\d{6}_exception\.nettrace$")
        [thrown] = self.events(path, THROW_EVENT)
        self.assertAlmostEqual(trigger["to"], thrown["time"], 5)
        self.assertEqual(samples_with(self.folded(path, "--metric", "exceptions"), "Crash.Handle"), 1)
        self.assertGreater(samples_with(self.folded(path), "Crash.Spin"), 0)
        if HAS_JUDGE:
            self.assertGreater(samples_with(self.judge_folded(path), "Crash.Spin"), 0)
        print("throw", file=target.stdin, flush=True)
        self.assertIn("The target died", self.finish(recorder))
        self.assertIsNone(self.info(recorder.trace)["trigger"])
        self.assert_death(recorder.trace, signal=6)
        self.assertEqual(self.saved_files(), [path])

    def test_an_unhandled_exception_is_saved_without_its_event(self):
        message = r"say Unhandled exception. System.FormatException: bad\n   at Crash.Parse()"
        for commands, name in ((["throw"], "InvalidOperation"), ([message, "abort"], "Format")):
            with self.subTest(name):
                choice = ("--save-on-exception", "InvalidOperationException,FormatException")
                recorder = self.record(*LIGHT, *choice, "--", *self.command())
                self.eventually(recorder.trace.exists)
                status = Path(f"/proc/{self.info(recorder.trace)['processes'][0]['pid']}/stat")
                recorder.send_signal(signal.SIGSTOP)  # or it can save for the event, before the death
                print(*commands, sep="\n", file=recorder.stdin, flush=True)
                self.eventually(lambda status=status: ") Z " in status.read_text())
                recorder.send_signal(signal.SIGCONT)
                line = recorder.stdout.readline()
                saved = re.fullmatch(rf"Saved (.*), because System\.{name}Exception was thrown\.\n", line)
                self.assertTrue(saved, line)
                self.assert_death(saved[1], cause="unhandled_exception")
                self.assertFalse(self.info(saved[1])["complete"])
                self.assertNotIn("Saved", self.finish(recorder, status=134))

    def test_a_storm_gives_one_file_and_the_limit_holds(self):
        target = self.start()
        recorder = self.attach(target, *LIGHT, "--save-on-exception", "*")
        self.tell(target, "handle 300")
        self.next_saved(recorder, "System.TimeoutException")
        self.tell(target, "handle 300")
        self.assertNotIn("Saved", self.stop(recorder))
        self.assertEqual((self.count(recorder.trace, THROW_EVENT), len(self.saved_files())), (600, 1))

        recorder = self.attach(
            target, *LIGHT, "--save-on-exception", "*", "--save-gap", "1ms", "--max-saves", 2
        )
        for _ in range(2):
            self.tell(target, "handle")
            self.next_saved(recorder, "System.TimeoutException")
        self.tell(target, "handle")
        self.assertIn("limit of 2", next(line for line in recorder.stderr if "warning" in line))
        self.jitstack("save")  # requests have a count of their own
        self.stop(recorder)
        self.assertEqual(len(self.saved_files()), 1 + 3)

    def test_a_trigger_just_before_the_end_is_saved(self):
        recorder = self.record(*LIGHT, "--save-on-exception", "*", "--", *self.command("handle"))
        self.assertEqual(self.count(self.next_saved(recorder, "System.Timeout")[0], THROW_EVENT), 1)
        self.assertIn("exited with status 0", self.finish(recorder))

    def test_a_gc_pause_over_the_limit(self):
        target = self.start()
        patient = self.attach(target, "--profile", "gc-collect", "--save-on-gc-pause", "10m")
        # The sampler's suspensions are no pauses of the GC.
        recorder = self.attach(target, "--sampler", "runtime", "--save-on-gc-pause", "2ms")
        self.tell(target, "collect")
        path, trigger = self.next_saved(recorder, r"a GC paused the process for \d")
        pauses = json.loads(self.jitstack("timeline", "--json", path).out)["pauses"]
        self.assertGreaterEqual(trigger["duration_ns"], 2e6)
        self.assertLess(min(abs(pause["ns"] - trigger["duration_ns"]) for pause in pauses), 1000)
        self.stop(recorder)
        self.assertNotIn("Saved", self.stop(patient))

    def test_a_stalled_thread_pool(self):
        target = self.start()
        threading = ("--profile", "none", "--clrevents", "threading")
        patient = self.attach(target, *threading, "--save-on-stall", "10m")
        recorder = self.attach(target, *threading, "--save-on-stall", "0.9")
        print("starve 600000", file=target.stdin, flush=True)
        path, trigger = self.next_saved(recorder, "the thread pool had been short of threads")
        added = [event["time"] for event in self.events(path, "clr:55")]
        self.assertGreaterEqual(trigger["duration_ns"], 0.9e9)
        self.assertLess(min(abs(time - trigger["to"]) for time in added), 2e-6)
        self.assertNotIn("Saved", self.stop(patient))

    def test_cpu_over_the_limit(self):
        target = self.start()
        patient = self.attach(target, *LIGHT, "--save-on-cpu", "190%,1s")
        recorder = self.attach(target, "--keep-last", 10, "--save-on-cpu", "5,1s")
        print("spin 600000", file=target.stdin, flush=True)
        path, trigger = self.next_saved(recorder, r"the process had used \d+% of a processor for \d")
        target.kill()
        self.assertTrue(5 <= trigger["cpu_percent"] < 190, trigger)
        self.assertGreater(samples_with(self.folded(path), "Crash.Spin"), 0)
        self.assertNotIn("Saved", self.finish(patient))

    def test_the_command_names_a_new_file_that_has_what_came_before_it(self):
        target = self.start()
        recorder = self.attach(target, *LIGHT, "--keep-last", "1m", "--max-saves", 2)
        recorder.trace.chmod(0o600)
        self.assertIn(f"`jitstack save -p {recorder.pid}` or SIGUSR1", recorder.stderr.readline())
        times = [datetime.now().astimezone() + timedelta(seconds=second) for second in range(120)]
        taken = [self.folder / f"recording1_{time:%Y%m%d_%H%M%S}_command.nettrace" for time in times]
        for path in taken:
            path.write_text("mine")
        elsewhere = {**self.environment, "TMPDIR": "/nonexistent"}
        for count, words, environment in ((1, (), self.environment), (2, ("-p", recorder.pid), elsewhere)):
            self.tell(target, "handle")
            asked = self.spawn([JITSTACK, "save", *words], env=environment)
            path, trigger = self.next_saved(recorder, "`jitstack save` asked")
            self.assertEqual((asked.stdout.read(), asked.wait()), (f"{path}\n", 0))
            self.assertEqual((self.count(path, THROW_EVENT), trigger["kind"]), (count, "command"))
            self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)
        self.assertIn("limit of 2", self.error("save"))
        self.assertEqual({path.read_text() for path in taken}, {"mine"})
        self.assertIn("takes no requests", self.error("save", "-p", target.pid))
        other = self.attach(target, *LIGHT, "--max-saves", 1)
        self.assertRegex(self.error("save"), f"several recorders.*{other.pid}")
        other.kill()
        self.stop(recorder)
        other.wait()
        self.eventually(lambda: not list(self.folder.glob("jitstack-save-*")))
        with socket.socket(socket.AF_UNIX) as stale:
            stale.bind(str(self.folder / f"jitstack-save-{target.pid}"))
        self.assertIn("no recorder", self.error("save"))

    def test_signals_in_a_burst_give_one_file_and_stray_clients_none(self):
        recorder = self.attach(self.start(), *LIGHT, "--max-size", "5MB")
        for text in (b"", b"nonsense"):
            client = self.enterContext(socket.socket(socket.AF_UNIX))
            client.connect(str(self.folder / f"jitstack-save-{recorder.pid}"))
            client.sendall(text)
        recorder.send_signal(signal.SIGSTOP)
        for _ in range(20):
            recorder.send_signal(signal.SIGUSR1)
        recorder.send_signal(signal.SIGCONT)
        self.assertEqual(self.next_saved(recorder, "the recorder was signalled")[1]["kind"], "signal")
        self.stop(recorder)
        self.assertEqual(len(self.saved_files()), 1)

    def test_a_save_that_fails_is_told_and_the_recording_goes_on(self):
        trace = self.folder / ("n" * 230 + ".nettrace")  # the saved file's name is too long
        recorder = self.spawn(
            [JITSTACK, "collect", *LIGHT, "--max-saves", 1, "-o", trace, "-p", self.start().pid]
        )
        self.eventually(trace.exists)
        for _ in range(2):
            self.assertIn("cannot create", self.error("save"))
        self.assertIn("Stopped on request", self.stop(recorder))

    @needs_root
    def test_another_user_cannot_ask(self):
        self.folder.chmod(0o755)
        program = shutil.copy(JITSTACK, self.folder)
        recorder = self.attach(self.start(), *LIGHT, "--max-saves", 1)
        for words, message in (((), "no recorder"), (("-p", recorder.pid), "no permission")):
            asked = self.spawn([program, "save", *words], user=65534, group=65534, extra_groups=[])
            self.assertIn(message, asked.stderr.read())
        self.assertNotIn("Saved", self.stop(recorder))


@needs_runtimes
class Lives(Crashing):
    def follow(self, *words):
        return self.record(*LIGHT, "-n", self.program.stem, *words)

    def live(self, recorder, how):
        """Starts the process, and ends it once it is recorded. Returns the file."""
        target = self.start()
        line = next(line for line in recorder.stderr if line.startswith("Recording"))
        path = Path(re.match(rf"Recording \w+ \({target.pid}\) to (.*?);", line)[1])
        self.eventually(lambda: path.exists() and path.stat().st_size)
        print(how, file=target.stdin, flush=True)
        return path

    def test_each_life_has_a_file_of_its_own_up_to_the_limit(self):
        kept = self.folder / "recording1_2.nettrace"
        kept.write_text("mine")
        recorder = self.follow("--follow", "--max-lives", 3, "--force")
        for how, name, words in (
            ("exit 3", "recording1", "exited with status 3"),
            ("kill", "recording1_3", "died of SIGKILL"),
            ("exit 0", "recording1_4", "exited with status 0"),
        ):
            path = self.live(recorder, how)
            self.assertEqual(path.stem, name)
            self.assertIn(words, recorder.stdout.readline())
            self.assertIn(words, self.jitstack("info", path).out)
        self.assertEqual(self.finish(recorder), "Stopped following after 3 lives (--max-lives).\n")
        self.assertEqual(kept.read_text(), "mine")

    def test_waiting_records_one_life(self):
        recorder = self.follow("--wait")
        self.live(recorder, "exit 0")
        self.assertIn("The target exited", self.finish(recorder))

    def test_a_stop_while_waiting(self):
        recorder = self.follow("--wait")
        recorder.terminate()
        self.finish(recorder, 1)
        self.assertIn("nothing was recorded", recorder.err)
        self.assertEqual(list(self.folder.glob("*.nettrace")), [])

        recorder = self.follow("--follow", "--max-saves", 1)
        self.live(recorder, "kill")
        self.assertIn("start again", next(line for line in recorder.stderr if line.startswith("Waiting")))
        self.assertIn("no process is being recorded", self.error("save"))
        recorder.terminate()
        self.assertEqual(self.finish(recorder).count("The target died"), 1)
        self.assertEqual(list(self.folder.glob("*.nettrace")), [recorder.trace])

    def test_the_duration_is_of_all_lives(self):
        target = self.start()
        recorder = self.follow("--follow", "--duration", 1.5)
        self.eventually(recorder.trace.exists)
        target.kill()
        self.assertEqual(self.finish(recorder).count("Recorded"), 1)

    def test_several_of_the_name_are_refused(self):
        self.start(), self.start()
        self.assertIn("several", self.error("collect", "--wait", "-n", self.program.stem, cwd=self.folder))


class Options(Case):
    def test_what_cannot_work_is_refused_before_anything_is_touched(self):
        name = ("-n", f"Absent{os.getpid()}")
        for words, message in (
            (("--wait", "--", "true"), "need the name"),
            (("--max-lives", 2, *name), "only for --follow"),
            (("--follow", "-o", "-", *name), "not a stream"),
            (("--follow", "--format", "folded", *name), "one recording"),
            (("--save-on-exception", "A", "-o", "-", *name), "not a stream"),
            (("--save-on-exception", ",", *name), "name the type"),
            (("--save-on-exception", "A", "--profile", "gc-collect", *name), "--clrevents exception"),
            (("--save-on-stall", 1, "--profile", "gc-collect", *name), "--clrevents threading"),
            (("--save-on-gc-pause", 1, *LIGHT, *name), "--clrevents gc"),
            (("--save-on-cpu", "inf", *name), "percentage"),
            (("--save-on-cpu", "50,1ms", *name), "a second at least"),
            (("--children", "--follow", *name), "for one process"),
            (("--children", "--save-on-exception", ",", "--", "touch", "started"), "name the type"),
            (("--max-saves", 0, *name), "out of range"),
        ):
            self.assertIn(message, self.error("collect", *words, status=(1, 2), cwd=self.folder))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_note_stays_text_and_an_unknown_one_is_passed_over(self):
        for kind, expected in ((3, "A\x1b[2J"), (99, None)):
            trace = Nettrace()
            trace.sample(1, 0x1000)
            trace.event(
                2,
                "Jitstack",
                21,
                payload=pack("<qqIQI", -(2**63), 2**63 - 1, kind, 0, 0) + "A\x1b[2J\0".encode("utf-16-le"),
            )
            self.assertEqual((self.info(trace)["trigger"] or {}).get("exception_type"), expected)
            text = self.jitstack("report", trace).out
            self.assertEqual(("Saved:" in text, "\x1b" in text), (bool(expected), False))
