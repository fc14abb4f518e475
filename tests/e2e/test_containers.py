"""Records programs in containers, which are namespaces made with `unshare`."""

import json
import os
import re
import signal
from collections import Counter
from pathlib import Path

from harness import JITSTACK, ROOT, needs_runtimes, parse_folded
from recording import Recording, dotnet, needs_root

CONTAINER = ["unshare", "--mount", "--pid", "--net", "--fork", "--kill-child", "--mount-proc"]


def end(container):
    os.kill(container.host_pid, signal.SIGKILL)
    container.wait()


@needs_runtimes
@needs_root
class Containers(Recording):
    def contain(self, script="true", namespaces=CONTAINER, program=None, version="10", **variables):
        """Runs the script and then the program in a container. `host_pid` is the program's."""
        command = [*namespaces, "sh", "-c", f'{script} && exec "$@"', "sh", dotnet(version)]
        container = self.spawn([*command, program or self.program], env={**self.environment, **variables})
        self.assertEqual(self.tell(container, "warm 1"), "done")
        container.host_pid = int(Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text())
        return container

    def new_folder(self, name):
        (self.folder / name).mkdir()
        return self.folder / name

    def sidecar(self, *words, **options):
        return self.execute([*CONTAINER, JITSTACK, *words], cwd=self.folder, **options)

    def listed(self, pid):
        return [p for p in json.loads(self.jitstack("ps", "--json").out) if p["pid"] == pid]

    def assert_recorded(self, *choice, run=None):
        """Gives the recorder's first line."""
        self.saved += 1
        trace = self.folder / f"short{self.saved}.nettrace"
        words = ["collect", *choice, "--profile", "gc-collect", "--duration", "0.1", "-o", trace]
        done = (run or self.jitstack)(*words)
        self.assertIn("after the duration", done.out)
        self.assertIn(self.program.stem, self.jitstack("events", trace).out)
        return done.err.splitlines()[0]


class Sockets(Containers):
    def test_from_the_host_through_links_that_are_absolute_inside(self):
        top = self.new_folder("top")
        links = f"ln -s {top}/run {top}/var/run && ln -s ../var/./run/app {top}/var/tmp"
        script = f"mount -t tmpfs none {top} && mkdir -p {top}/run/app {top}/var && {links}"
        for folder in ("run/app", "var/run/app", "var/tmp/"):
            with self.subTest(folder):
                container = self.contain(script, TMPDIR=f"{top}/{folder}")
                self.assertEqual(list(top.iterdir()), [])
                (listed,) = self.listed(container.host_pid)
                self.assertEqual(listed["container_pid"], 1)
                self.assertIn(f"/root{top}/run/app/dotnet-diagnostic-1-", listed["socket"])
                self.assert_recorded("-p", container.host_pid)
        self.assertRegex(self.jitstack("ps").out, rf"{container.host_pid} .* \(PID 1 in its container\) ")

    def test_the_id_inside_a_container_that_shares_no_folder_is_pointed_out(self):
        private = self.new_folder("private")
        # The host is a namespace too, so that the id 1 is no process of the machine's.
        inner = f"{' '.join(CONTAINER)} env TMPDIR={private} {dotnet('10')} {self.program} ready"
        script = f"""sleep 60 | {inner} &
                     until [ -e ready ]; do sleep 0.05; done; {JITSTACK} collect -p 1"""
        done = self.execute([*CONTAINER, "sh", "-c", script], status=1, cwd=self.folder)
        self.assertRegex(done.err, r"not a .NET process.* in its container, use -p \d+\n")

    def test_a_long_tmpdir_cuts_the_name(self):
        for version, length in (("10", 75), ("3.1", 84), ("10", 92)):
            with self.subTest(length):
                folder = self.new_folder("x" * (length - 1 - len(str(self.folder))))
                container = self.contain(version=version, TMPDIR=str(folder))
                (listed,) = self.listed(container.host_pid)
                self.assertFalse(listed["socket"].endswith("-socket"))
                self.assert_recorded("-p", container.host_pid)
        environment = {**self.environment, "TMPDIR": str(folder)}
        self.assert_recorded("-p", 1, run=lambda *words: self.sidecar(*words, env=environment))

    def test_a_longer_tmpdir_leaves_no_name(self):
        folder = self.new_folder("x" * 120)
        container = self.contain(TMPDIR=str(folder))
        outside = self.execute(["unshare", "--net", JITSTACK, "collect", "-p", container.host_pid], status=1)
        self.assertRegex(outside.err, "TMPDIR .*nsenter --net")
        enter = ["nsenter", "--net", "--target", container.host_pid, JITSTACK]
        self.assert_recorded("-p", container.host_pid, run=lambda *words: self.execute([*enter, *words]))

    def test_a_socket_with_another_start_time_in_its_name_is_not_stale(self):
        """Without a /proc of its own, the runtime takes the start time of the host's process 1."""
        container = self.contain(namespaces=CONTAINER[:-1])
        self.assertEqual(len(self.listed(container.host_pid)), 1)
        self.assert_recorded("-p", container.host_pid)

    def test_from_a_sidecar(self):
        container = self.contain()
        (listed,) = json.loads(self.sidecar("ps", "--json").out)
        self.assertEqual((listed["pid"], listed["name"]), (1, self.program.stem))
        self.assertIn(str(self.program), listed["command_line"])
        for choice in (("-p", 1), ("-n", self.program.stem)):
            self.assertIn(
                f"Recording {self.program.stem} (1)", self.assert_recorded(*choice, run=self.sidecar)
            )

        trace = self.folder / "sidecar.nettrace"
        recorder = self.spawn([*CONTAINER, JITSTACK, "collect", "-n", self.program.stem, "-o", trace])
        recorder.trace = trace
        self.await_snapshot(recorder)
        self.tell(container, "late 400")
        self.await_samples(trace, "Subject.Late")
        container.kill()
        self.finish(recorder)
        self.assertEqual([p["name"] for p in self.info(trace)["processes"]], [self.program.stem])
        self.assertGreaterEqual(self.named_share(trace), 0.999)

    def test_a_sidecar_that_started_in_the_same_instant_is_not_the_runtime(self):
        container = self.contain()
        name = "dotnet-diagnostic-1-$(cut -d' ' -f22 /proc/1/stat)-socket"
        script = f'cd "$TMPDIR" && mv dotnet-diagnostic-* "{name}" && exec "$@"'
        command = [*CONTAINER, "sh", "-c", script, "sh", JITSTACK, "ps", "--json"]
        self.assertEqual([p["name"] for p in json.loads(self.execute(command).out)], [self.program.stem])
        end(container)
        self.assertEqual(json.loads(self.execute(command).out), [])

    def test_only_a_dead_socket_is_stale_and_equal_ids_are_told_apart(self):
        first, second = self.contain(), self.contain(version="3.1")
        self.assertEqual(len(re.findall(r"\n +1 .*in another container", self.sidecar("ps").out)), 2)
        refusal = self.sidecar("collect", "-p", 1, status=1).err
        ports = re.findall(r"--diagnostic-port (\S+)", refusal)
        self.assertEqual((len(ports), "stale" in refusal), (2, False))
        self.assert_recorded("--diagnostic-port", ports[0], run=self.sidecar)

        end(first)
        self.assertEqual(len(json.loads(self.sidecar("ps", "--json").out)), 1)
        self.assertIn("after the duration", self.sidecar("collect", "-p", 1, "--duration", "0.3").out)
        end(second)
        self.assertEqual(json.loads(self.sidecar("ps", "--json").out), [])
        self.assertIn("stale", self.sidecar("collect", "-p", 1, status=1).err)


class Files(Containers):
    def record_with_own_runtime(self, sampler):
        """Only the container has a runtime in `self.root`. No event names the library's code, which is
        precompiled and was in use before the recording."""
        self.root = self.new_folder(sampler)
        script = f'mount --bind {dotnet("10").parent} {self.root} && shift && set -- {self.root}/dotnet "$@"'
        container = self.contain(script, DOTNET_TieredCompilation="0")
        self.tell(container, "precompiled 1")
        # No installed runtime may stand in for the container's.
        self.environment.update(HOME=str(self.folder), DOTNET_ROOT="", PATH=str(self.folder))
        words = ["-p", container.host_pid, "--sampler", sampler, "--rundown", "none"]
        recorder = self.record(*words, env=self.environment)
        self.eventually(
            lambda: self.tell(container, "precompiled 100") and self.numerics(recorder.trace)[0] > 5
        )
        return container, recorder

    def numerics(self, *words):
        """The frames in that library with a name, and those without."""
        done = self.jitstack("convert", "--format", "folded", "-o", "-", *words, status=(0, 1))
        counts = Counter()
        for stack, count in parse_folded(done.out).items():
            for frame in stack:
                if frame.startswith("System.Runtime.Numerics!"):
                    counts[frame.endswith("!?")] += count
        return counts[False], counts[True]

    def test_both_ids_choose_the_process(self):
        container = self.contain()
        recorder = self.record("-p", container.host_pid, "--sampler", "runtime")
        self.tell(container, "late 200")
        self.await_samples(recorder.trace, "Subject.Late")
        recorder.terminate()
        self.finish(recorder)
        (process,) = self.info(recorder.trace)["processes"]
        self.assertEqual((process["pid"], process["host_pid"]), (1, container.host_pid))
        everything = self.folded(recorder.trace)
        for pid in (1, container.host_pid):
            self.assertEqual(self.folded(recorder.trace, "--process", pid), everything)
            self.assertTrue(self.jitstack("events", recorder.trace, "--process", pid).out)
            piped = self.jitstack("events", "-", "--process", pid, input=recorder.trace.read_bytes())
            self.assertTrue(piped.out)
            copy = self.folder / f"{pid}.nettrace"
            self.jitstack("trim", recorder.trace, "--process", pid, "-o", copy)
            self.assertEqual(self.folded(copy), everything)
        self.assertEqual(self.report(recorder.trace, "--process", container.host_pid + 1)["total"], 0)

    def test_dlls_are_found_through_the_root_and_never_on_the_host(self):
        container, recorder = self.record_with_own_runtime("runtime")
        recorder.kill()
        recorder.wait()
        self.assertEqual(self.numerics(recorder.trace, "--no-symbols")[0], 0)
        named, unnamed = self.numerics(recorder.trace)
        self.assertEqual(unnamed, 0)
        end(container)
        (library,) = dotnet("10").parent.glob("shared/*/*/System.Runtime.Numerics.dll")
        same_path = self.root / library.relative_to(dotnet("10").parent)
        same_path.parent.mkdir(parents=True)
        same_path.write_bytes(library.read_bytes())
        self.assertEqual(self.numerics(recorder.trace)[0], 0)
        self.assertEqual(self.numerics(recorder.trace, "--symbols", self.root), (named, 0))

    def test_a_trace_keeps_the_names_of_a_container_that_is_killed(self):
        path = self.environment["PATH"]
        for sampler in ("runtime", "auto"):
            with self.subTest(sampler):
                self.environment["PATH"] = path
                container, recorder = self.record_with_own_runtime(sampler)
                end(container)
                self.finish(recorder)
                named, unnamed = self.numerics(recorder.trace, "--no-symbols")
                self.assertGreater(named, 5 + 10 * unnamed)

    def test_pdbs_are_found_through_the_root(self):
        built, app = self.new_folder("built"), self.new_folder("app")
        root = dotnet("10").parent
        references = [f"-r:{path}" for path in dotnet("3.1").parent.glob("shared/*/*/System.*.dll")]
        compiler = [
            root / "dotnet",
            next(root.glob("sdk/*/Roslyn/bincore/csc.dll")),
            "-nostdlib",
            "-debug:portable",
        ]
        source = Path(__file__).with_name("Subject.cs")
        self.execute([*compiler, f"-out:{built / self.program.name}", *references, source])
        settings = self.program.with_suffix(".runtimeconfig.json")
        script = f"mount -t tmpfs none {app} && mv {built}/* {app} && cp {settings} {app}"
        container = self.contain(script, program=app / self.program.name)
        recorder = self.record("-p", container.host_pid, "--sampler", "runtime")
        self.tell(container, "late 200")
        self.await_samples(recorder.trace, "Subject.Late")
        recorder.terminate()
        self.finish(recorder)
        self.assertIn("Subject.cs:", str(self.folded(recorder.trace, "--lines")))
        end(container)
        self.assertNotIn("Subject.cs:", str(self.folded(recorder.trace, "--lines")))


class Guide(Containers):
    TEXT = (ROOT / "docs/guides/containers.md").read_text()

    def assert_follows_a_restart(self, wrapper, command):
        traces = self.new_folder("traces")
        words = [self.program.stem if word == "Shop" else word for word in command[1:]]
        recorder = self.spawn([*wrapper, JITSTACK, *words], cwd=traces)
        for life in (1, 2):
            container = self.contain()
            self.eventually(
                lambda life=life: sum(p.stat().st_size > 0 for p in traces.glob("*.nettrace")) == life
            )
            recorder.trace = max(traces.glob("*.nettrace"), key=lambda path: path.stat().st_mtime_ns)
            self.await_snapshot(recorder)
            end(container)
            while "died" not in (line := recorder.stdout.readline()):
                self.assertTrue(line)
            self.assertEqual(self.info(recorder.trace)["processes"][0]["name"], self.program.stem)

    def test_the_sidecar_s_command(self):
        self.assert_follows_a_restart(CONTAINER, json.loads(re.search(r"command: (.*)", self.TEXT)[1]))

    def test_the_unit_s_command(self):
        self.assert_follows_a_restart([], re.search(r"ExecStart=(.*)", self.TEXT)[1].split())
