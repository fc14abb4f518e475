"""What `collect` records, and how it finds its target."""

import fcntl
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import termios
import threading
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import test_nettrace
from harness import JITSTACK, Case, needs_runtimes, samples_with
from recording import VERSIONS, Recording, dotnet, needs_root


def is_drained(pipe):
    return fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)) == bytes(4)


@needs_runtimes
class Content(Recording):
    def kinds(self, version, *options):
        target = self.start(version)
        recorder = self.record("-p", target.pid, *options)
        self.tell(target, "allocate 100")
        self.tell(target, "late 20")
        recorder.terminate()
        self.finish(recorder)
        target.kill()
        events = map(json.loads, self.jitstack("events", recorder.trace, "--json").out.splitlines())
        self.events = [
            event for event in events if event["tid"] != 0x6A697473 and event["provider"] != "Jitstack"
        ]
        return Counter(event["event"] for event in self.events)

    def test_gc_collect_has_no_samples_and_no_methods(self):
        for version in VERSIONS:
            kinds = self.kinds(version, "--profile", "gc-collect")
            self.assertGreater(kinds["GC/Start"], 0)
            self.assertEqual(
                [kind for kind in kinds if kind.startswith(("Method", "Thread/Sample", "GC/Alloc"))], []
            )

    def test_names_bring_no_other_verbose_events_and_come_once(self):
        for version in VERSIONS:
            kinds = self.kinds(version)
            self.assertGreater(
                min(kinds[kind] for kind in ("GC/Start", "Thread/Sample", "Method/LoadVerbose")), 0
            )
            self.assertEqual(kinds["GC/AllocationTick"], 0)
            self.assertGreater(kinds["Method/JittingStarted"], 0)
            loads = Counter(
                (event["event"], str(event["fields"]))
                for event in self.events
                if event["event"] in ("Method/LoadVerbose", "Loader/ModuleLoad")
            )
            self.assertEqual(max(loads.values()), 1)

    def test_rundown_and_sampling_can_be_overridden(self):
        for options, rundowns, samples in (
            (["--profile", "cpu-sampling"], 2, True),
            (["--profile", "gc-verbose"], 2, False),
            (["--rundown", "start", "--sampling", "off"], 1, False),
            (["--rundown", "end"], 1, True),
            (["--rundown:false"], 0, True),
            (["--profile", "gc-collect", "--rundown"], 2, False),
            (["--profile", "none"], 0, False),
            (["--profile", "database,gc-collect"], 2, False),
        ):
            kinds = self.kinds("10", *options)
            self.assertEqual(
                (kinds["Method/DCStopComplete"], kinds["Thread/Sample"] > 0), (rundowns, samples), options
            )

    def test_providers_are_spelled_as_for_dotnet_trace(self):
        runtime = "microsoft-windows-dotnetruntime"
        kinds = self.kinds("8", "--providers", f"{runtime}:1:LogAlways,{runtime}:1:4", "--clrevents", "")
        self.assertGreater(min(kinds["GC/AllocationTick"], kinds["Method/LoadVerbose"]), 0)
        target = self.start()
        self.record("-p", target.pid, "--providers", r"Subject-Events:::key=\"a;b\tc\\d\q\"")
        self.assertEqual(self.tell(target, "argument"), "a;b\tc\\d\\q")

    def test_provider_arguments_and_a_stopping_event(self):
        target = self.start()
        recorder = self.record(
            *("-n", self.program.stem, "--providers", 'Subject-Events::Verbose:key="a,b;c=d"'),
            *("--stopping-event-provider-name", "Subject-Events", "--stopping-event-event-name", "Step"),
            *("--stopping-event-payload-filter", "Number:2,label:step"),
        )
        self.assertEqual(self.tell(target, "argument"), "a,b;c=d")
        self.tell(target, "step 1")
        self.eventually(
            lambda: recorder.trace.exists() and self.count(recorder.trace, "Subject-Events:Step") == 1
        )
        self.assertIsNone(recorder.poll())
        self.tell(target, "step 2")
        self.assertIn("stopping event", self.finish(recorder))


@needs_runtimes
class Targets(Recording):
    def test_a_command_is_recorded_from_its_start_and_gives_its_status(self):
        for version in VERSIONS:
            trace = self.folder / f"{version}.nettrace"
            done = self.jitstack(
                "collect",
                "-o",
                trace,
                "--show-child-io",
                "--",
                dotnet(version),
                self.program,
                f"until {trace}",  # 3.1 does not wait for the recorder
                "warm 500",
                "spawn",
                "exit 42",
                status=42,
            )
            self.assertIn("child 5", done.out)  # which inherited the port, and was let run
            self.assertGreaterEqual(self.named_share(trace), 0.99)
            self.assertTrue(
                version == "3.1" or "CoreLib.dll" in self.jitstack("events", trace, "--event", "clr:152").out
            )

    def test_a_command_ends_with_its_recording_and_formats_go_beside_it(self):
        command = ("--", dotnet("8"), self.program, "warm 999000")
        done = self.jitstack(
            "collect", "--duration", "00:00:00:01", "-o", self.folder / "t.nettrace", *command
        )
        self.assertIn("after the duration", done.out)
        for name in ("Speedscope", "chromium"):
            recorder = self.spawn([JITSTACK, "collect", "--format", name, *command], cwd=self.folder)
            trace = self.folder / recorder.stderr.readline().partition(" to ")[2].partition(";")[0]
            self.await_samples(trace, "Subject.Warm")
            recorder.terminate()
            self.finish(recorder)
            (converted,) = self.folder.glob(f"{self.program.stem}_*.{name.lower()}.json")
            self.assertIn("Subject.Warm", str(json.loads(converted.read_text())))
        self.assertNotIn(self.program.stem, self.jitstack("ps").out)
        self.assertEqual(list(self.folder.glob("jitstack-*")), [])

    def test_every_format_has_its_own_ending(self):
        target = self.start()
        for name, ending, start in (
            ("pprof", "pb.gz", b"\x1f\x8b"),
            ("html", "html", b"<!"),
            ("sqlite", "sqlite", b"SQLite"),
            ("firefox", "firefox.json", b"{"),
        ):
            options = ("--force", "--duration", "0.1", "--format", name, "-o", self.folder / "t.nettrace")
            self.jitstack("collect", "-p", target.pid, *options)
            self.assertTrue((self.folder / f"t.{ending}").read_bytes().startswith(start))

    def test_open_goes_from_a_process_to_its_page(self):
        self.environment["BROWSER"] = "true"
        trace = self.folder / "t.nettrace"
        done = self.jitstack("collect", "-p", self.start().pid, "--duration", "0.2", "-o", trace, "--open")
        (page,) = self.folder.glob("jitstack-*/profile.html")
        self.assertIn(f"Opened {page}", done.err)
        self.assertEqual(
            page.read_bytes(), self.jitstack("convert", trace, "--format", "html", "-o", "-").stdout
        )
        self.assertIn("--open needs", self.error("collect", "-p", 1, "-o", "-", "--open", status=2))

    def test_values_follow_colons_and_days_precede_a_dot(self):
        target = self.start()
        done = self.jitstack(
            "collect", f"-p:{target.pid}", "--duration:0.00:00:00.2", "-o=t", cwd=self.folder
        )
        self.assertIn("after the duration", done.out)
        self.assertIn(" to t; ", done.out)
        recorder = self.record("-p", target.pid, "--duration", "0.0001:00")  # an hour, not 0.36 seconds
        later = self.record("-p", target.pid, "--duration", 1)
        self.assertIn("after the duration", self.finish(later))
        recorder.terminate()
        self.assertIn("Stopped on request", self.finish(recorder))

    def test_a_port_is_listened_on_or_connected_to(self):
        port = self.folder / "port"
        recorder = self.record("--diagnostic-port", port)
        target = self.start("8", DOTNET_DiagnosticPorts=str(port))
        self.tell(target, "late 300")
        (listed,) = (p for p in json.loads(self.jitstack("ps", "--json").out) if p["pid"] == target.pid)
        self.assertIn(
            "after the duration",
            self.jitstack(
                "collect",
                "--dport",
                listed["socket"] + ",connect",
                "--duration",
                "0.2s",
                "-o",
                self.folder / "t",
            ).out,
        )
        target.kill()
        self.finish(recorder)
        self.assertGreater(samples_with(self.folded(recorder.trace), "Subject.Late"), 10)
        self.assertFalse(port.exists())

    def test_a_runtime_can_be_left_suspended(self):
        recorder = self.record(
            "--resume-runtime:false", "--show-child-io", "--", dotnet("8"), self.program, "enabled"
        )
        # A runtime that has waited for five seconds says so. One that was resumed prints False.
        self.assertIn("configured to pause during startup", recorder.stdout.readline())
        self.eventually(lambda: recorder.send_signal(signal.SIGINT) or recorder.poll() is not None)
        self.assertNotIn("False", recorder.stdout.read())

    def test_a_runtime_that_waits_is_resumed_or_explained(self):
        def waiting(**variables):
            target = self.spawn(
                [dotnet("8"), self.program, "late 200"], env={**self.environment, **variables}
            )
            self.eventually(lambda: list(self.folder.glob(f"dotnet-diagnostic-{target.pid}-*")))
            return target

        port = self.folder / "port"
        first = waiting(DOTNET_DiagnosticPorts=str(port))
        self.assertIn(
            "suspended", self.error("collect", "-p", first.pid, "--duration", "0.1", cwd=self.folder)
        )
        second = waiting(DOTNET_DefaultDiagnosticPortSuspend="1")
        for target, way in ((first, ("--diagnostic-port", port)), (second, ("-p", second.pid))):
            target.stdin.close()
            recorder = self.record(*way)
            self.assertIn("target exited", self.finish(recorder))
            self.assertGreater(samples_with(self.folded(recorder.trace), "Subject.Late"), 10)

    def test_another_tmpdir_even_a_long_one(self):
        folder = self.folder / ("x" * (66 - len(str(self.folder))))
        folder.mkdir()
        target = self.start(TMPDIR=str(folder))
        self.assertIn(f"{target.pid}  {self.program.stem}", self.jitstack("ps").out)
        self.jitstack("collect", "-p", target.pid, "--duration", "0.1", "-o", self.folder / "t")

    @needs_root
    def test_another_mount_and_process_namespace(self):
        folder = self.folder / "private"
        folder.mkdir()
        script = f'mount -t tmpfs none {folder} && exec "$@"'
        wrapper = self.start(
            wrapper=["unshare", "-mpf", "--kill-child", "--mount-proc", "sh", "-c", script, "sh"],
            TMPDIR=str(folder),
        )
        self.assertEqual(list(folder.iterdir()), [])
        recorder = self.record("-n", self.program.stem, "--sampler", "runtime")
        self.await_snapshot(recorder)
        self.tell(wrapper, "late 400")
        wrapper.kill()
        self.finish(recorder)
        self.assertGreaterEqual(self.named_share(recorder.trace), 0.999)

    @needs_root
    def test_a_missing_permission(self):
        target = self.start()
        self.folder.chmod(0o777)
        program = shutil.copy(JITSTACK, self.folder)
        (path,) = self.folder.glob("dotnet-diagnostic-*")
        for way in (["-p", target.pid], ["--diagnostic-port", f"{path},connect"]):
            self.assertIn(
                "no permission",
                self.execute([program, "collect", *way], status=1, user=65534, cwd=self.folder).err,
            )

    def test_targets_that_cannot_be_recorded(self):
        output = self.save(b"old", "t.nettrace")

        def refusal(*words):
            return self.error("collect", "-o", output, *words)

        first, second = self.start(), self.start()
        self.assertIn("several", refusal("-n", self.program.stem))
        self.assertIn("no diagnostics socket", refusal("-p", self.start(DOTNET_EnableDiagnostics="0").pid))
        thread = next(name for name in os.listdir(f"/proc/{first.pid}/task") if int(name) != first.pid)
        self.assertIn(f"its process has the id {first.pid}", refusal("-p", thread))
        for target in (first, second):
            target.kill()
            target.wait()
        (stale,) = self.folder.glob(f"dotnet-diagnostic-{first.pid}-*")
        self.assertRegex(refusal("-p", first.pid), "no process has.*stale")
        self.assertIn("stale socket", refusal("--diagnostic-port", f"{stale},connect"))
        self.assertIn("not a .NET process", refusal("-p", self.spawn(["cat"]).pid))
        self.assertIn("no .NET process is named", refusal("-n", self.program.stem))
        self.assertIn("status 3 before", refusal("--", "sh", "-c", "exit 3"))
        self.assertIn("No such file", refusal("--", str(self.folder / "absent")))
        self.assertEqual(Path(output).read_bytes(), b"old")
        full = self.jitstack("collect", "-p", self.start().pid, "-o", "/dev/full", status=1)
        self.assertEqual((full.out, "Stopped" in full.err, "No space" in full.err), ("", False, True))


class WithoutARuntime(Case):
    def serve(self, answer):
        """A stand-in that gives every connection the same bytes."""
        listener = self.enterContext(socket.socket(socket.AF_UNIX))
        self.saved += 1
        path = self.folder / f"socket{self.saved}"
        listener.bind(str(path))
        listener.listen()

        def run():
            while True:
                try:
                    with listener.accept()[0] as connection:
                        connection.recv(65536)
                        connection.sendall(answer)
                except OSError:
                    return

        threading.Thread(target=run, daemon=True).start()
        return "collect", "--diagnostic-port", f"{path},connect", "--profile", "none", "-o", self.folder / "t"

    def test_bad_answers(self):
        def reply(kind, payload):
            return b"DOTNET_IPC_V1\0" + struct.pack("<HBBH", 20 + len(payload), 0xFF, kind, 0) + payload

        for answer, words in (
            (b"", "without an answer"),
            (b"HTTP/1.1 400 Bad Request\r\n\r\n", "not a .NET runtime"),
            (reply(0xFF, struct.pack("<I", 0x80131385)), "older than .NET Core 3.1"),
            (reply(0xFF, struct.pack("<I", 0x80004005)), "0x80004005"),
            (reply(0, bytes(8)), "sent nothing"),
            (reply(0, bytes(8)) + b"garbage" * 10, "damaged nettrace header"),
        ):
            self.assertIn(words, self.error(*self.serve(answer)))
        self.assertIn(
            "target died",
            self.jitstack(*self.serve(reply(0, bytes(8)) + bytes(test_nettrace.busy())[:-9])).out,
        )
        self.assertEqual(self.stacks(self.folder / "t"), {"Main;Work": 10})

    def test_wrong_usage(self):
        port = ["--diagnostic-port", f"{self.folder / 'absent'},connect"]
        for words, cause in (
            ([], "one target"),
            ([*port, "-n", "x"], "one target"),
            ([*port, "--profile", "fast"], "unknown profile"),
            ([*port, "--providers", "A:zz"], "hexadecimal"),
            ([*port, "--providers", "A:1:loud"], "unknown level"),
            ([*port, "--providers", ":1"], "without a name"),
            ([*port, "--clrevents", "gc+fun"], "unknown keyword"),
            ([*port, "--duration", "soon"], "--duration"),
            *(([*port, "--duration", span], "--duration") for span in ("1:", "0x10", "1:2.5:3", "1:2:3:4:5")),
            ([*port, "--rundown", "often"], "--rundown"),
            ([*port, "--stopping-event-event-name", "X"], "provider's"),
            ([*port, "-o", "x.etl"], "is a .nettrace"),
        ):
            self.assertIn(cause, self.error("collect", *words, status=2))

    def test_profiles_state_their_cost(self):
        costs = {
            p["name"]: (p["sampling"], p["rundown"])
            for p in json.loads(self.jitstack("list-profiles", "--json").out)
        }
        self.assertEqual(
            [costs[name] for name in ("cpu-sampling", "gc-verbose", "gc-collect", "none")],
            [(True, "both"), (False, "both"), (False, "none"), (False, "none")],
        )
        self.assertRegex(self.jitstack("list-profiles").out, r"gc-collect +off +none")

    def test_a_stream_that_comes_byte_by_byte_reads_like_a_file(self):
        for form in test_nettrace.FORMS:
            data = bytes(test_nettrace.busy(**form))[:-20]
            with subprocess.Popen(
                [JITSTACK, "events", "-"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
            ) as lister:
                for i in range(len(data)):
                    lister.stdin.write(data[i : i + 1])
                    self.eventually(lambda lister=lister: is_drained(lister.stdin), pause=0.0001)
                out, err = lister.communicate()
            self.assertEqual(out.decode(), self.jitstack("events", data).out)
            self.assertIn(b"ends inside a block", err)
            self.assertIn("Work(int32)", self.jitstack("events", "-", "--stacks", input=data).out)

    def test_the_wpr_profile_asks_for_start_rundowns_and_no_unloads(self):
        root = ElementTree.fromstring(self.jitstack("wpr-profile").out)
        declared = {element.get("Id") for element in root.iter()}
        self.assertLessEqual(
            {element.get("Value") for element in root.iter() if element.tag.endswith("Id")}, declared
        )
        for when in ("CaptureStateOnStart", "CaptureStateOnDemand"):
            self.assertEqual(int(root.find(f".//{when}/Keyword").get("Value"), 16) & 0x201D8, 0x20058)
        self.assertEqual(
            int(root.find(".//EventProvider/Keywords/Keyword").get("Value"), 16) & 0x20098, 0x20018
        )
        self.assertEqual(root.find(".//Stack").get("Value"), "SampledProfile")

    def test_the_wpr_profile_records_waits_unless_it_is_cpu_only(self):
        def contents(*options):
            root = ElementTree.fromstring(self.jitstack("wpr-profile", *options).out)
            names = {provider.get("Id"): provider.get("Name") for provider in root.iter("EventProvider")}
            return {
                *(
                    f"{element.tag} {element.get('Value')}"
                    for element in root.iterfind(".//SystemProvider/*/*")
                ),
                *(names[used.get("Value")] for used in root.iter("EventProviderId")),
            }

        whole, light = contents(), contents("--cpu-only")
        self.assertLessEqual(
            {"Keyword SampledProfile", "Stack SampledProfile", "Keyword Loader"}, light & whole
        )
        self.assertLessEqual(
            {
                *(
                    f"Keyword {name}"
                    for name in ("CSwitch", "ReadyThread", "DiskIO", "Filename", "HardFaults")
                ),
                *(f"Stack {name}" for name in ("CSwitch", "ReadyThread", "ThreadDCStart")),
                *(f"Microsoft-Windows-{name}" for name in ("Wininit", "Winlogon", "Services")),
            },
            whole - light,
        )
