"""`collect --children` on real runtimes."""

import contextlib
import json
import os
import shutil
import signal
from pathlib import Path

from harness import JITSTACK, needs_judge, needs_runtimes, samples_with
from recording import Recording, build_program, dotnet, needs_root
from tools import DOTNET_TRACE

RUNTIME = ("--sampler", "runtime")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ")[1][0] != "Z"
    except OSError:
        return False


@needs_runtimes
class Trees(Recording):
    @classmethod
    def build(cls, folder):
        return build_program("Tree", folder)

    def setUp(self):
        super().setUp()
        self.trace = self.folder / "tree.nettrace"
        self.environment |= {
            "APP": f"{dotnet('10')} {self.program}",
            "OLD": f"{dotnet('3.1')} {self.program}",
        }
        self.addCleanup((self.folder / "stop").touch)

    def collect(self, *words, status=0):
        command = ["collect", "--children", "-o", self.trace, *words]
        return self.jitstack(*command, status=status, cwd=self.folder)

    def begin(self, *words):
        return self.spawn([JITSTACK, "collect", "--children", "-o", self.trace, *words], cwd=self.folder)

    def await_files(self, *names):
        self.eventually(lambda: all((self.folder / name).exists() for name in names))

    def processes(self, trace=None):
        """By the words that follow the program on their command lines, which a runtime tells at its end."""
        found = self.info(trace or self.trace)["processes"]
        return {p["command_line"].split(".dll ")[-1]: p for p in found if p["command_line"]}

    def await_processes(self, count):
        self.eventually(lambda: len(self.pids()) == count, pause=0.2)

    def pids(self):
        return {p["pid"] for p in self.info(self.trace)["processes"]} if self.trace.exists() else set()

    def marked(self, mark):
        """The process that writes this file."""
        path = self.folder / mark
        self.eventually(lambda: path.exists() and path.read_text())
        return {"pid": int(path.read_text())}

    def assert_work(self, process, method, trace=None):
        stacks = self.folded(trace or self.trace, "--process", process["pid"])
        self.assertGreater(samples_with(stacks, f"Tree.{method}"), 0)
        self.assertEqual(samples_with(stacks, "Tree.Beta" if method == "Alpha" else "Tree.Alpha"), 0)

    def assert_no_litter(self):
        self.eventually(lambda: not list(self.folder.glob("*jitstack-*")))


class Commands(Trees):
    def check_launcher(self, sampler):
        done = self.collect("--sampler", sampler, "--", dotnet("10"), self.program, "launch", status=7)
        self.assertIn("3 processes", done.out)
        launcher, alpha, beta = map(self.processes().get, ("launch", "Alpha 300", "Beta 300"))
        self.assertEqual((launcher["ending"], launcher["exit_code"]), ("exited", 7))
        for worker, method in ((alpha, "Alpha"), (beta, "Beta")):
            self.assertEqual((worker["name"], worker["ending"]), (self.program.stem, "exited"))
            self.assertEqual(worker["parent_pid"], launcher["pid"])
            self.assertTrue(0 < worker["start"] < worker["exit"] < launcher["exit"])
            self.assert_work(worker, method)
        self.assertTrue(self.info(self.trace)["complete"])
        self.assertEqual(self.jitstack("timeline", self.trace).out.count(", under "), 2)
        self.assert_no_litter()

        alone = self.folder / "alpha.nettrace"
        self.jitstack("trim", self.trace, "--process", alpha["pid"], "-o", alone)
        ours = samples_with(self.folded(self.trace, "--process", alpha["pid"]), "Tree.Crunch")
        # The judge also counts the stacks at which the kernel switched the thread out.
        compare = self.assertEqual if sampler == "runtime" else self.assertGreaterEqual
        compare(samples_with(self.judge_folded(alone), "Tree.Crunch"), ours)
        self.assertIn("Tree.Crunch", self.execute([*DOTNET_TRACE, "report", alone, "topN"]).out)

    @needs_judge
    def test_a_launcher_and_its_workers(self):
        self.check_launcher("runtime")

    @needs_judge
    @needs_root
    def test_the_same_with_the_kernels_sampler(self):
        self.check_launcher("kernel")

    def test_without_the_option_the_others_are_mentioned(self):
        done = self.jitstack(
            "collect", *RUNTIME, "-o", self.trace, "--", dotnet("10"), self.program, "launch", status=7
        )
        self.assertRegex(done.err, "2 other .NET processes .* --children")

    def test_a_script_that_leaves_orphans(self):
        # One starts after the script has gone, one has lost the port, and one is too old to know ports.
        script = """env -u DOTNET_DiagnosticPorts $APP Beta stop bare & $OLD Alpha stop old &
            while [ ! -e bare ]; do sleep 0.1; done
            (while kill -0 $$; do sleep 0.1; done; $APP Alpha 100) & exit 5"""
        recorder = self.begin(*RUNTIME, "--", "sh", "-c", script)
        self.await_processes(3)
        self.await_samples(self.trace, "Tree.Beta")
        (self.folder / "stop").touch()
        self.finish(recorder, status=5)
        self.assertIn("has ended", recorder.err)
        self.assert_work(self.processes()["Alpha 100"], "Alpha")

    def test_a_death_and_a_failure_do_not_stop_the_others(self):
        script = """$APP Alpha stop victim
            TMPDIR=/nonexistent $APP Alpha 10 && $APP Beta 300"""
        recorder = self.begin(*RUNTIME, "--", "sh", "-c", script)
        self.await_processes(1)
        os.kill(self.marked("victim")["pid"], signal.SIGKILL)
        self.finish(recorder, status=3)
        self.assertRegex(recorder.err, r"\(\d+\) was not recorded: .*socket")
        self.assertEqual(sorted(p["ending"] for p in self.info(self.trace)["processes"]), ["died", "exited"])
        self.assert_work(self.processes()["Beta 300"], "Beta")

    def test_no_crash_is_given_the_message_of_another(self):
        script = "$APP throw first; sh -c 'echo $$ >second; exec $APP throw second'; true"
        self.finish(self.begin(*RUNTIME, "--", "sh", "-c", script))
        second = self.marked("second")["pid"]
        (first,) = self.pids() - {second}
        told = {
            pid: json.dumps(self.info(self.trace, "--process", pid)["processes"]) for pid in (first, second)
        }
        self.assertNotIn('"second"', told[first])
        self.assertNotIn('"first"', told[second])
        for pid, other in ((first, second), (second, first)):
            page = self.jitstack("convert", self.trace, "--process", pid, "--format", "html", "-o", "-").out
            self.assertIn(f"({pid}) died", page)
            self.assertNotIn(f"({other}) died", page)
        self.assertEqual([p["ending"] for p in self.info(self.trace)["processes"]], ["died", "died"])

    def test_a_process_that_is_aborted_after_a_crash_is_not_given_its_message(self):
        script = """$APP Alpha stop bystander & while [ ! -e bystander ]; do sleep 0.1; done
            $APP throw up; touch thrown; wait"""
        recorder = self.begin(*RUNTIME, "--", "sh", "-c", script)
        self.await_files("thrown")
        self.eventually(lambda: self.info(self.trace)["death"])
        bystander = self.marked("bystander")["pid"]
        with contextlib.suppress(ProcessLookupError):  # the runtime outlives the first signal
            self.eventually(lambda: os.kill(bystander, signal.SIGABRT) or not is_running(bystander))
        self.finish(recorder)
        found = self.info(self.trace)["processes"]
        messages = {p["pid"] == bystander: (p["death"] or {}).get("message") for p in found}
        self.assertEqual(messages, {True: None, False: "up"})

    def test_a_killed_recorder_leaves_a_trace_and_no_process_waiting(self):
        script = "$APP Alpha go Alpha & $APP Beta go Beta; wait; $APP Alpha 30 later"
        recorder = self.begin(*RUNTIME, "--", "sh", "-c", script)
        self.await_processes(2)
        for method in ("Alpha", "Beta"):
            self.await_samples(self.trace, f"Tree.{method}")
        recorder.kill()
        recorder.wait()
        (self.folder / "go").touch()
        self.await_files("later")
        self.assertIn("was not closed", self.jitstack("report", self.trace).err)
        for method in ("Alpha", "Beta"):
            self.assert_work(self.marked(method), method)
        self.assert_no_litter()

    def test_a_kill_while_runtimes_are_being_adopted_leaves_none_waiting(self):
        for delay in ("0.02", "0.05", "0.1"):
            marks = [f"{name}{delay}" for name in "ab"]
            script = "".join(f"$APP Alpha 30 {mark} & " for mark in marks) + f"sleep {delay}; kill -9 $PPID"
            self.collect(*RUNTIME, "--force", "--", "sh", "-c", script, status=-signal.SIGKILL)
            self.await_files(*marks)
        self.assert_no_litter()

    def test_a_stop_ends_the_command_and_its_orphans(self):
        recorder = self.begin(*RUNTIME, "--", "sh", "-c", "($APP Alpha stop &); $APP Beta stop; true")
        self.await_processes(2)
        recorder.terminate()
        self.assertIn("Stopped on request", self.finish(recorder))
        for process in self.processes().values():
            self.assertEqual(process["ending"], "stopped")
            self.assertFalse(is_running(process["pid"]))

    def test_a_stop_records_the_shutdown(self):
        recorder = self.begin(
            *RUNTIME, "--", "sh", "-c", "$APP linger stop slow & $APP Alpha stop quick; wait"
        )
        slow, quick = self.marked("slow"), self.marked("quick")
        self.await_processes(2)
        self.await_samples(self.trace, "Tree.Alpha")
        recorder.terminate()
        self.assertIn("Stopped on request. Recorded 2 processes, ", self.finish(recorder))
        self.assertGreater(samples_with(self.folded(self.trace, "--process", slow["pid"]), "Tree.Beta"), 0)
        self.assert_work(quick, "Alpha")
        self.assertEqual([p["ending"] for p in self.info(self.trace)["processes"]], ["stopped", "stopped"])

    def test_a_saved_window_has_the_processes_that_run_and_those_that_ended(self):
        script = """$APP Beta 300 ended; $APP Alpha stop running &
            while [ ! -e go ]; do sleep 0.1; done; sh -c 'echo $$ >thrower; exec $APP throw up'; wait"""
        triggers = ("--keep-last", "10m", "--save-on-exception", "InvalidOperationException")
        recorder = self.begin(*RUNTIME, *triggers, "--", "sh", "-c", script)
        ended, running = self.marked("ended"), self.marked("running")
        self.await_processes(2)
        self.trace.chmod(0o600)
        asked = Path(self.jitstack("save", "-p", recorder.pid).out.strip())
        self.assertIn(asked.name, recorder.stdout.readline())
        self.assertEqual(asked.stat().st_mode & 0o777, 0o600)
        info = self.info(asked)
        self.assertEqual((info["complete"], info["trigger"]["kind"]), (True, "command"))
        self.assert_work(ended, "Beta", asked)
        self.assert_work(running, "Alpha", asked)

        (self.folder / "go").touch()
        thrower = self.marked("thrower")["pid"]
        place = f"was thrown, in {self.program.stem} ({thrower})"
        line = recorder.stdout.readline()
        self.assertIn(place, line)
        (thrown,) = self.folder.glob("tree_*_exception.nettrace")
        self.assertEqual(self.info(thrown)["trigger"]["pid"], thrower)
        self.assertIn(place.replace(" in ", " in Process "), self.jitstack("info", thrown).out)
        self.assertIsNone(self.info(thrown, "--process", running["pid"])["trigger"])
        self.assert_work(running, "Alpha", thrown)

        recorder.send_signal(signal.SIGUSR1)
        self.assertIn("_signal.nettrace", recorder.stdout.readline())
        (self.folder / "stop").touch()
        self.finish(recorder)
        self.assertEqual(len(list(self.folder.glob("tree_*"))), 3)
        self.assert_no_litter()

    def test_a_trace_that_has_taken_the_path_is_not_replaced(self):
        recorder = self.begin(*RUNTIME, "--keep-last", "1s", "--", "sh", "-c", "$APP Alpha stop")
        self.await_samples(self.trace, "Tree.Alpha")
        recorder.send_signal(signal.SIGSTOP)
        other = self.trace.rename(self.folder / "moved.nettrace").read_bytes()
        self.trace.write_bytes(other)
        recorder.send_signal(signal.SIGCONT)
        self.finish(recorder, status=1)
        self.assertEqual(self.trace.read_bytes(), other)

    def test_a_stream(self):
        command = [
            "collect",
            "--children",
            *RUNTIME,
            "-o",
            "-",
            "--",
            "sh",
            "-c",
            "$APP Alpha 50; $APP Alpha 60",
        ]
        self.trace.write_bytes(self.jitstack(*command, errors="replace").stdout)
        self.assertEqual(set(self.processes()), {"Alpha 50", "Alpha 60"})
        self.assertTrue(self.info(self.trace)["complete"])

    def test_a_window_drops_the_processes_that_ended_before_it(self):
        script = "$APP Beta 50; $APP Alpha stop last"
        recorder = self.begin(*RUNTIME, "--keep-last", "1s", "--", "sh", "-c", script)

        def has_rolled():
            if self.pids() != {last["pid"]}:
                return False
            starts.add(self.info(self.trace)["start_time"])
            return len(starts) > 1

        starts, last = set(), self.marked("last")
        self.eventually(has_rolled, pause=0.3)
        recorder.kill()
        recorder.wait()
        self.assert_work(last, "Alpha")
        (self.folder / "stop").touch()
        self.assert_no_litter()

    def test_what_cannot_be_recorded_is_refused(self):
        self.assertIn(
            "status 4 before any .NET runtime", self.collect("--", "sh", "-c", "exit 4", status=1).err
        )
        self.assertIn("no process has the id", self.collect("-p", 2**30, status=1).err)
        self.assertIn("--children goes with", self.collect("--diagnostic-port", "port", status=2).err)
        self.collect("--profile", "nonsense", "--", "touch", "started", status=2)
        self.assertEqual(list(self.folder.iterdir()), [])

    @needs_root
    def test_process_1_of_two_containers(self):
        container = "TMPDIR=$(mktemp -d) unshare -pf --mount-proc $APP"
        script = f"{container} Alpha 200 & {container} Beta 200; wait"
        self.collect("--", "sh", "-c", script)
        found = self.processes()
        self.assertEqual({p["pid"] for p in found.values()}, {1, 10000001})
        for method in ("Alpha", "Beta"):
            self.assert_work(found[f"{method} 200"], method)

    def test_a_build_gives_the_compiler_and_does_not_wait_for_its_server(self):
        shutil.copy(Path(__file__).with_name("Tree.cs"), self.folder)
        settings = "<TargetFramework>net10.0</TargetFramework><UseAppHost>false</UseAppHost>"
        (self.folder / "small.csproj").write_text(
            f'<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>{settings}</PropertyGroup></Project>'
        )
        (self.folder / "nuget.config").write_text(
            "<configuration><packageSources><clear/></packageSources></configuration>"
        )
        # The server is this test's own, by its pipe's name.
        pipe = f"-p:SharedCompilationId=tree{os.getpid()}"
        self.collect("--", dotnet("10"), "build", "-nodeReuse:false", "-p:UseSharedCompilation=true", pipe)
        processes = json.loads(self.jitstack("info", "--json", self.trace).out)["processes"]
        server = next(p for p in processes if p["name"] == "VBCSCompiler")
        self.addCleanup(os.kill, server["pid"], signal.SIGKILL)
        self.assertEqual(server["ending"], "stopped")
        self.assertTrue(is_running(server["pid"]))
        frames = {frame for stack in self.folded(self.trace, "--process", "VBCSCompiler") for frame in stack}
        self.assertTrue(any("CSharpCompilation" in frame for frame in frames))


class RunningTrees(Trees):
    def shell(self):
        return self.spawn(["sh"], cwd=self.folder, start_new_session=True)

    def run_in(self, shell, line):
        shell.stdin.write(line + "\n")
        shell.stdin.flush()

    def test_old_and_new_processes_under_a_shell_and_no_others(self):
        shell = self.shell()
        self.spawn([dotnet("10"), self.program, "Beta", "stop", "stranger"], cwd=self.folder)
        self.run_in(shell, "$APP Alpha stop early &")
        self.await_files("early", "stranger")
        recorder = self.begin(*RUNTIME, "-p", shell.pid)
        self.await_processes(1)
        self.run_in(shell, "($APP Beta stop orphan &)")
        self.await_samples(self.trace, "Tree.Beta")
        recorder.terminate()
        self.finish(recorder)
        self.assertEqual(self.pids(), {self.marked(mark)["pid"] for mark in ("early", "orphan")})
        early = self.processes()["Alpha stop early"]
        self.assertEqual(early["parent_pid"], shell.pid)
        self.assert_work(early, "Alpha")
        self.assertTrue(all(map(is_running, self.pids())))

    def test_it_ends_with_the_tree(self):
        shell = self.shell()
        recorder = self.begin(*RUNTIME, "-p", shell.pid)
        self.assertIn("Waiting for a .NET process", recorder.stderr.readline())
        self.run_in(shell, "$APP Alpha stop & DOTNET_EnableDiagnostics=0 $APP Beta stop & exit")
        self.await_processes(1)
        self.assertIn("no diagnostics socket", next(line for line in recorder.stderr if "warning" in line))
        (self.folder / "stop").touch()
        self.finish(recorder)
        self.assertEqual([p["ending"] for p in self.info(self.trace)["processes"]], ["exited"])

    def test_without_the_option_a_child_is_mentioned(self):
        shell = self.shell()
        self.run_in(shell, "$APP Beta stop child & exec $APP Alpha stop parent")
        self.await_files("child", "parent")
        done = self.jitstack("collect", *RUNTIME, "-p", shell.pid, "--duration", "0.2s", "-o", self.trace)
        self.assertRegex(done.err, "1 other .NET process .* --children")
