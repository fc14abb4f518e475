"""Records programs in containers, which are namespaces made with `unshare`."""

import json
import os
import re
import signal
from pathlib import Path

from harness import JITSTACK, needs_runtimes
from recording import Recording, dotnet, needs_root

CONTAINER = ["unshare", "--mount", "--pid", "--net", "--fork", "--kill-child", "--mount-proc"]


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

    def test_only_a_dead_socket_is_stale_and_equal_ids_are_told_apart(self):
        first, second = self.contain(), self.contain(version="3.1")
        self.assertEqual(len(re.findall(r"\n +1 .*in another container", self.sidecar("ps").out)), 2)
        refusal = self.sidecar("collect", "-p", 1, status=1).err
        ports = re.findall(r"--diagnostic-port (\S+)", refusal)
        self.assertEqual((len(ports), "stale" in refusal), (2, False))
        self.assert_recorded("--diagnostic-port", ports[0], run=self.sidecar)

        def end(container):
            os.kill(container.host_pid, signal.SIGKILL)
            container.wait()

        end(first)
        self.assertEqual(len(json.loads(self.sidecar("ps", "--json").out)), 1)
        self.assertIn("after the duration", self.sidecar("collect", "-p", 1, "--duration", "0.3").out)
        end(second)
        self.assertEqual(json.loads(self.sidecar("ps", "--json").out), [])
        self.assertIn("stale", self.sidecar("collect", "-p", 1, status=1).err)
