"""A recording says what ended its target, and claims no cause that it has no evidence for."""

import json
import os
import shlex
import signal
import subprocess
from pathlib import Path
from struct import pack

from crashing import LIGHT, THROW_EVENT, Crashing
from harness import JITSTACK, Case, needs_runtimes
from nettrace_builder import Nettrace
from recording import VERSIONS, needs_root

THROWN = ("System.InvalidOperationException", "order 42 has no customer")
QUOTED = "say Unhandled exception. Some.Other: of a child\\n   at Child.Main()"
KERNEL = tuple(map(int, os.uname().release.split("-")[0].split(".")[:2]))


@needs_runtimes
class Launched(Crashing):
    def run_command(self, *command, status=128 + signal.SIGABRT, options=()):
        recorder = self.record(*LIGHT, *options, "--", *command)
        recorder.closing = self.finish(recorder, status)
        return recorder

    def test_the_runtimes_own_words_on_every_runtime_and_none_that_are_old(self):
        late = self.record(*LIGHT, "--", *self.command(QUOTED, "sleep 8000", "abort"))
        for version in VERSIONS:
            for how, cause, (kind, message), frame, words in (
                (
                    "throw",
                    "unhandled_exception",
                    THROWN,
                    "Fatal",
                    f'of an unhandled {THROWN[0]} ("{THROWN[1]}")',
                ),
                (
                    "failfast",
                    "fail_fast",
                    (None, "invariant broken"),
                    "Fatal",
                    'FailFast ("invariant broken")',
                ),
                ("overflow", "stack_overflow", (None, None), "Recurse", "died of a stack overflow"),
            ):
                with self.subTest(version=version, how=how):
                    # A small stack overflows sooner. .NET Core 3.1 is not held, so it waits for the recorder.
                    command = shlex.join(self.command(version=version))
                    recorder = self.record(*LIGHT, "--", "sh", "-c", f"ulimit -s 1024; exec {command}")
                    self.eventually(recorder.trace.exists)
                    print("say secret", "handle", how, sep="\n", file=recorder.stdin, flush=True)
                    self.assertIn(words, self.finish(recorder, 134))
                    death = self.assert_death(
                        recorder.trace,
                        ending="died",
                        exit_code=134,
                        signal=6,
                        cause=cause,
                        exception_type=kind,
                        message=message,
                    )
                    if (version, how) != ("3.1", "overflow"):
                        self.assertIn(f"at Crash.{frame}(", death["stack"])
                    self.assertNotIn("secret".encode("utf-16-le"), recorder.trace.read_bytes())
        self.assertIn("The target died of SIGABRT.", self.finish(late, 134))

    def test_every_view_tells_it(self):
        trace = self.run_command(*self.command("wrap")).trace
        for view in ("report", "info", "timeline"):
            text = " ".join(self.jitstack(view, trace, status=(0, 1)).out.split())
            self.assertIn('the process died of an unhandled System.ApplicationException ("two lines', text)
            self.assertIn("Stack: at Crash.Fatal(String how)", text)
        [process] = json.loads(self.jitstack("timeline", "--json", trace).out)["processes"]
        self.assertEqual(process["death"]["message"], f"two\nlines\n ---> {THROWN[0]}: {THROWN[1]}")
        [event] = map(
            json.loads, self.jitstack("events", trace, "--json", "--event", "Jitstack:Exit").out.splitlines()
        )
        self.assertEqual(event["fields"]["ExceptionType"], "System.ApplicationException")

    def test_a_range_that_ends_before_the_death_lacks_its_message(self):
        recorder = self.record(*LIGHT, "--", *self.command())
        trace = recorder.trace
        print("handle", file=recorder.stdin, flush=True)
        self.eventually(lambda: trace.exists() and self.count(trace, THROW_EVENT))
        print("failfast", file=recorder.stdin, flush=True)
        self.finish(recorder, 134)
        thrown = json.loads(
            self.jitstack("events", trace, "--json", "--event", THROW_EVENT).out.splitlines()[0]
        )
        for limit, has_message in (
            (("--to", thrown["time"] + 0.01), False),
            (("--from", thrown["time"]), True),
        ):
            part = self.folder / f"{has_message}.nettrace"
            self.jitstack("trim", trace, *limit, "-o", part)
            self.assertEqual("invariant broken".encode("utf-16-le") in part.read_bytes(), has_message)

    def test_a_fatal_error(self):
        for version in ("6", "10"):
            trace = self.run_command(*self.command("violate", version=version)).trace
            self.assert_death(trace, cause="fatal_error", exception_type="System.AccessViolationException")

    def test_a_handled_exception_or_a_quoted_death_is_no_cause(self):
        for commands, status, ending, cause in (
            ((QUOTED, "handle", "kill"), 137, "died", "signal"),
            ((QUOTED, "handle", "exit 134"), 134, "exited", None),
            (("handle", "abort"), 134, "died", "signal"),
        ):
            with self.subTest(commands=commands):
                trace = self.run_command(*self.command(*commands), status=status).trace
                self.assert_death(trace, ending=ending, exit_code=status, cause=cause, exception_type=None)

    def test_a_heap_at_its_limit(self):
        self.environment["DOTNET_GCHeapHardLimit"] = "2000000"
        self.assert_death(self.run_command(*self.command("oom")).trace, cause="out_of_memory")

    def test_other_output_stays_out_of_the_trace(self):
        script = f"{shlex.join(self.command(*['flood'] * 3, 'throw'))}; echo $1ret >&2"
        trace = self.run_command("sh", "-c", script, "sh", "sec", status=0).trace
        death = self.assert_death(trace, ending="died", message=THROWN[1])
        self.assertEqual(
            [line.split("(")[0] for line in death["stack"].splitlines()],
            ["at Crash.Fatal", "at Crash.Obey", "at Crash.Main"],
        )
        for encoding in ("utf-8", "utf-16-le"):
            self.assertNotIn("secret".encode(encoding), trace.read_bytes())
        self.assertIn(death["exit_code"], (134,) if KERNEL >= (6, 15) else (134, 0))  # 0 is the script's

    def test_shown_output_arrives_whole_and_in_order(self):
        script = f"echo 1; echo 2 >&2; echo 3; exec {shlex.join(self.command())}"
        trace = self.folder / "t.nettrace"
        recorder = self.spawn(
            [JITSTACK, "collect", *LIGHT, "--show-child-io", "-o", trace, "--", "sh", "-c", script],
            stderr=subprocess.STDOUT,
        )
        lines = [recorder.stdout.readline().rstrip("\n") for _ in range(4)]  # one is the recorder's own
        print("say 4", "failfast", sep="\n", file=recorder.stdin, flush=True)
        lines += recorder.stdout.read().splitlines()
        self.assertEqual([line for line in lines if len(line) == 1], list("1234"))
        self.assertIn("invariant broken", lines)
        self.assert_death(trace, cause="fail_fast")

    def test_a_command_outlives_a_killed_recorder_and_can_still_write(self):
        script = f"{shlex.join(self.command())} && echo more >&2 && touch survived"
        recorder = self.record(*LIGHT, "--", "sh", "-c", script, cwd=self.folder)
        self.eventually(recorder.trace.exists)
        recorder.kill()
        recorder.wait()
        print("flood", "exit 0", sep="\n", file=recorder.stdin, flush=True)
        self.eventually((self.folder / "survived").exists)

    def test_a_crash_in_the_shutdown_behind_a_plain_script(self):
        command = shlex.join(self.command(version="8"))
        recorder = self.record(*LIGHT, "--", "sh", "-c", f"{command}; true")
        print("on-sigterm failfast", "handle", sep="\n", file=recorder.stdin, flush=True)
        self.eventually(lambda: recorder.trace.exists() and self.count(recorder.trace, THROW_EVENT))
        recorder.terminate()
        self.assertIn(
            "died in Environment.FailFast", self.finish(recorder, 134 if KERNEL >= (6, 15) else 143)
        )
        self.assert_death(recorder.trace, ending="died", cause="fail_fast")


@needs_runtimes
class Attached(Crashing):
    def end(self, target, recorder, how):
        """The target is left a zombie meanwhile, so every kernel tells its status."""
        print(how, file=target.stdin, flush=True)
        return self.finish(recorder)

    def test_the_status_and_the_signal(self):
        for how, words, expected in (
            (
                "exit 3",
                "The target exited with status 3.",
                {"ending": "exited", "exit_code": 3, "cause": None},
            ),
            ("kill", "The target died of SIGKILL.", {"ending": "died", "exit_code": 137, "cause": "signal"}),
            (
                "throw",
                "The target died of SIGABRT.",
                {"signal": 6, "cause": "signal", "exception_type": None},
            ),
        ):
            target = self.start()
            recorder = self.attach(target, *LIGHT)
            self.tell(target, "handle")
            self.assertIn(words, self.end(target, recorder, how))
            self.assert_death(recorder.trace, **expected)
        self.assertIn(THROWN[1], target.stderr.read())  # its pipe was left alone

    def test_a_parent_that_takes_the_status_at_once(self):
        target = self.start()
        recorder = self.attach(target, *LIGHT)
        recorder.send_signal(signal.SIGSTOP)
        target.kill()
        target.wait()
        recorder.send_signal(signal.SIGCONT)
        self.finish(recorder)
        self.assert_death(recorder.trace, ending="died", exit_code=137 if KERNEL >= (6, 15) else None)

    def test_a_log_file_gives_the_words_of_this_run_only(self):
        with (self.folder / "log").open("a") as log:
            for how, expected in (
                ("throw", {"cause": "unhandled_exception", "message": THROWN[1]}),
                ("abort", {"cause": "signal", "message": None}),
                ("failfast", {"cause": "fail_fast", "message": "invariant broken"}),
            ):
                target = self.start(stderr=log)
                recorder = self.attach(target, *LIGHT)
                self.end(target, recorder, how)
                self.assert_death(recorder.trace, **expected)

    @needs_root
    def test_only_the_cgroups_count_makes_a_kill_the_oom_killers(self):
        """The recorder has a mount namespace of its own, in which a folder stands in for the cgroups."""
        groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
        name = (
            f"memory{groups['memory']}/memory.oom_control"
            if "memory" in groups
            else f".{groups['']}/memory.events"
        )
        counter = self.folder / "cgroup" / name
        counter.parent.mkdir(parents=True)
        script = f'mount --bind {self.folder}/cgroup /sys/fs/cgroup && exec "$@"'
        for number, (victims, survives, how, cause) in enumerate(
            (
                (1, False, signal.SIGKILL, "oom_killer"),
                (0, False, signal.SIGKILL, "signal"),
                (1, True, signal.SIGKILL, "signal"),
                (1, False, signal.SIGQUIT, "signal"),
            )
        ):
            counter.write_text("oom_kill_disable 0\noom 9\noom_kill 4\n")
            target = self.start()
            trace = self.folder / f"{number}.nettrace"
            recorder = self.spawn(
                [
                    "unshare",
                    "--mount",
                    "sh",
                    "-c",
                    script,
                    "sh",
                    JITSTACK,
                    "collect",
                    *LIGHT,
                    "-o",
                    trace,
                    "-p",
                    target.pid,
                ]
            )
            self.eventually(trace.exists)
            if not survives:
                recorder.send_signal(signal.SIGSTOP)
            with counter.open("r+") as file:
                file.write(f"oom_kill_disable 0\noom 9\noom_kill {4 + victims}\n")
            for handled in range(1, 4 * survives):  # each takes several of the recorder's looks to arrive
                self.tell(target, "handle")
                self.eventually(
                    lambda trace=trace, handled=handled: self.count(trace, THROW_EVENT) == handled
                )
            target.send_signal(how)
            os.waitid(os.P_PID, target.pid, os.WEXITED | os.WNOWAIT)
            recorder.send_signal(signal.SIGCONT)
            self.assertEqual("OOM killer" in self.finish(recorder), cause == "oom_killer")
            self.assert_death(trace, cause=cause, signal=how)


class Noted(Case):
    def ended(self, reason, status=134, number=6, texts=("", "", ""), cut=None):
        trace = Nettrace()
        trace.sample(1, 0x1000)
        payload = pack("<IiI", reason, status, number) + "".join(text + "\0" for text in texts).encode(
            "utf-16-le"
        )
        trace.event(2, "Jitstack", 20, payload=payload[:cut])
        trace.event(2, "Jitstack", 4, payload=pack("<IIIiI", 6, 0, 0, 1, 0))
        return trace

    def test_the_words_for_each_reason(self):
        for trace, words in (
            (self.ended(1, -0x1FBCBCAE, 0), "died of an unhandled exception, with status 0xe0434352"),
            (
                self.ended(4, texts=("", "Internal CLR error.", "")),
                'died of a fatal error ("Internal CLR error.")',
            ),
            (self.ended(5), "died because its runtime ran out of memory"),
            (self.ended(99, 168, 40), "died of signal 40, with status 168"),
            (self.ended(0, -1, 0), "died with status 1\n"),
            (self.ended(1, texts=("A", "b", "c"), cut=-2), "died with status 1\n"),
        ):
            self.assertIn(words, self.jitstack("report", trace).out)

    def test_its_texts_stay_text_and_are_kept_short(self):
        texts = ("A\x1b[2J", "é" * 3000 + "\nHealth:   complete", "\n".join(["at \x07B()"] * 20))
        text = self.jitstack("report", self.ended(1, texts=texts)).out
        self.assertNotRegex(text, "[\x1b\x07]|Health:   complete")
        self.assertIn("and 12 more lines", text)
        self.assertLess(text.count("é"), 200)
        death = self.info(self.ended(1, texts=texts))["death"]
        self.assertEqual((death["exception_type"], death["message"], death["stack"]), texts)
