"""Recordings with the Linux kernel's sampler, held to programs that know what they did."""

import json
import os
import re
import resource
import signal
import urllib.request
from pathlib import Path

from harness import (
    CORPUS,
    JITSTACK,
    needs_corpus,
    needs_dotnet,
    needs_judge,
    needs_runtimes,
    samples_with,
)
from recording import VERSIONS, Recording, build_program, dotnet, needs_root
from timed import TimedRecording, Truth, by_part, part_of, shares
from tools import DOTNET, DOTNET_TRACE, SDK

WORKLOADS = CORPUS.parent / "workloads"
KERNEL = ("--sampler", "kernel")


def weight_under(stacks, text):
    return sum(weight for frames, weight in stacks.items() if text in ";".join(frames))


class KernelRecording(Recording):
    def sample(self, *words):
        """Like `record`. Skips the test if the kernel refuses."""
        self.saved += 1
        trace = self.folder / f"recording{self.saved}.nettrace"
        recorder = self.spawn([JITSTACK, "collect", "-o", trace, *KERNEL, *words])
        recorder.trace = trace
        line = recorder.stderr.readline()
        if "cannot use the kernel's sampler: it needs" in line:
            self.skipTest(line.strip())
        self.assertRegex(line, "^Recording")
        return recorder

    def stop(self, recorder):
        recorder.send_signal(signal.SIGINT)
        return self.finish(recorder)

    def threads(self, *words):
        listed = json.loads(self.jitstack("threads", "--json", *words).out)["threads"]
        return {thread["name"] or thread["tid"]: thread for thread in listed}

    def await_wait(self, trace, method, count=1):
        """Until the file shows that many threads that are blocked there."""

        def is_there():
            done = self.jitstack("threads", "--json", trace, status=(0, 1))
            doings = [thread["doing"] or {} for thread in json.loads(done.out or "{}").get("threads", [])]
            blocked = [doing for doing in doings if doing.get("state") == "blocked"]
            return sum(method in ";".join(doing["stack"]) for doing in blocked) >= count

        self.eventually(is_there, pause=0.3)


@needs_runtimes
class KnownTimes(KernelRecording, TimedRecording):
    def record_work(self, version, seconds, *words):
        target = self.start(version)
        recorder = self.sample("-p", target.pid, *words)
        self.await_wait(recorder.trace, "Timed.Sleeper", 20)
        truth = self.work(target, seconds)
        self.closing_line = self.stop(recorder)
        return recorder.trace, truth, target.pid

    def test_shares_callers_and_naps(self):
        for version in ("8", "10"):
            with self.subTest(version):
                trace, truth, pid = self.record_work(version, 2)
                measured = shares(by_part(self.folded(trace, "--metric", "cpu")))
                for part, share in truth.shares.items():
                    self.assertAlmostEqual(measured[part], share, delta=3, msg=part)
                samples = self.folded(trace, "--thread", pid)
                leaves = {
                    frames: count for frames, count in samples.items() if "Timed.Leaf(" in ";".join(frames)
                }
                with_caller = weight_under(leaves, "Timed.CallLeaf();")
                self.assertGreater(with_caller, max(200, 0.99 * sum(leaves.values())))
                self.assertGreater(weight_under(samples, "Timed.Main("), 0.99 * sum(samples.values()))
                depths = {sum("Timed.Recurse(" in frame for frame in frames) for frames in samples}
                self.assertEqual(max(depths), 151)
                # The program cannot tell a nap from being preempted beside it.
                naps = by_part(self.folded(trace, "--metric", "wall"))["naps"]
                self.assertAlmostEqual(naps / truth.naps_wall, 1, delta=0.1)
                blocked = by_part(self.folded(trace, "--metric", "blocked"))["naps"]
                self.assertTrue(0.9 * 5e6 * truth.rounds < blocked <= truth.naps_wall, blocked)
                self.assertRegex(self.closing_line, r"(99\.[5-9]\d|100\.00)% of managed frames named")

    def test_launching_every_runtime(self):
        for version in VERSIONS:
            with self.subTest(version):
                recorder = self.sample("--show-child-io", "--", dotnet(version), self.program, 0.3)
                Truth.parse(self.finish(recorder).splitlines()[0])
                samples = self.folded(recorder.trace)
                self.assertGreater(weight_under(samples, "Timed.CallLeaf();"), 30)
                sleepers = [t for name, t in self.threads(recorder.trace).items() if t["doing"]]
                asleep = [t for t in sleepers if "Timed.Sleeper" in (t["doing"]["method"] or "")]
                self.assertEqual(len(asleep), 20)
                if version != "3.1":  # which is not held until the recording runs
                    self.assertGreater(samples_with(samples, "[compiling]"), 0)

    def test_a_single_file_program_shows_its_compiling(self):
        library = next(SDK.glob("sdk/*/Microsoft.NET.HostModel.dll"))
        bundler = self.compile(Path(__file__).with_name("Bundle.cs"), libraries=[library])
        host = next(SDK.glob("packs/*/*/runtimes/linux-x64/native/singlefilehost"))
        framework = next(SDK.glob("shared/Microsoft.NETCore.App/10.*"))
        program = Path(
            self.execute([DOTNET, bundler, host, framework, self.program, self.folder]).out.strip()
        )
        program.chmod(0o755)
        recorder = self.sample("--", program, 0.5)
        self.finish(recorder)
        samples = self.folded(recorder.trace)
        self.assertGreater(weight_under(samples, "[compiling]"), 5)
        # Its compression is native code in the same file as the compiler.
        compression = {frames: count for frames, count in samples.items() if part_of(frames) == "compress"}
        self.assertLess(weight_under(compression, "[compiling]"), sum(compression.values()) / 4)

    def test_rate(self):
        trace, truth, _ = self.record_work("10", 0.5, "--rate", 200)
        count = sum(n for frames, n in self.folded(trace).items() if part_of(frames))
        time = sum(n for frames, n in self.folded(trace, "--metric", "time").items() if part_of(frames))
        self.assertEqual(time, count * 5_000_000)
        self.assertAlmostEqual(time / sum(truth.cpu.values()), 1, delta=0.4)

    def test_both_killed(self):
        target = self.start()
        recorder = self.sample("-p", target.pid)
        self.await_snapshot(recorder)
        target.stdin.write("1000\n")
        target.stdin.flush()
        self.await_samples(recorder.trace, "Timed.Bottom")
        self.eventually(lambda: self.info(recorder.trace)["samples"] > 500, pause=0.3)
        recorder.kill()
        target.kill()
        self.assertGreaterEqual(self.named_share(recorder.trace), 0.999)
        repaired = self.folder / "repaired.nettrace"
        self.jitstack("repair", recorder.trace, "-o", repaired)
        before, after = (self.folded(trace, "--metric", "cpu") for trace in (recorder.trace, repaired))
        # The added records end the trace a little later, and that time can be on no stack.
        self.assertEqual(*({stack for stack in stacks if len(stack) > 2} for stacks in (after, before)))
        for stack in {*before, *after}:
            self.assertAlmostEqual(after[stack], before[stack], delta=1000)

    @needs_judge
    def test_other_tools_show_the_managed_frames(self):
        trace, _, _ = self.record_work("10", 0.5)
        ours = self.folded(trace)
        judged = self.judge_folded(trace)
        for method in ("Timed.Leaf(", "Timed.TightLoop(", "Timed.Bottom("):
            self.assertGreaterEqual(weight_under(judged, method), weight_under(ours, method))
            self.assertGreater(weight_under(ours, method), 20)
        report = self.execute([*DOTNET_TRACE, "report", trace, "topN", "-n", 100, "--inclusive"]).out
        for method in ("Timed.Leaf", "Timed.Nap", "Timed.Sleeper"):
            self.assertIn(method, report)
        self.execute([*DOTNET_TRACE, "convert", trace, "--format", "speedscope", "-o", self.folder / "stock"])
        self.assertIn(
            "Timed.TightLoop", (self.folder / "stock.speedscope.json").read_text(encoding="utf-8-sig")
        )

    def test_trim_and_merge_keep_the_states(self):
        # With a rival on its only processor, the program has ready time in any span.
        processors = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, processors)
        os.sched_setaffinity(0, {min(processors)})
        self.spawn(["sh", "-c", "while :; do :; done"])
        trace, _, _ = self.record_work("10", 0.5)
        end = self.threads(trace)["Sleeper 0"]["to"]
        span = ("--from", f"{end - 0.4:.3f}", "--to", f"{end - 0.2:.3f}")
        trimmed, merged = self.folder / "trimmed.nettrace", self.folder / "merged.zip"
        self.jitstack("trim", trace, *span, "-o", trimmed)
        self.jitstack("merge", trace, "-o", merged)
        for metric in ("cpu", "ready", "blocked"):
            whole = self.folded(trace, "--metric", metric)
            self.assertEqual(self.folded(merged, "--metric", metric), whole)
            expected = self.folded(trace, "--metric", metric, *span)
            self.assertEqual(self.folded(trimmed, "--metric", metric), expected)
        self.assertAlmostEqual(by_part(expected)["sleepers"], 20 * 0.2e9, delta=1e3)


@needs_runtimes
class Waits(KernelRecording):
    @classmethod
    def build(cls, folder):
        return build_program("Waits", folder)

    def test_a_process_that_stands_still(self):
        for version in VERSIONS:
            with self.subTest(version):
                recorder = self.sample("-p", self.start(version).pid)
                self.await_wait(recorder.trace, "Waits.Main")
                self.await_wait(recorder.trace, "Waits.WaitForEver")
                self.stop(recorder)
                doings = [thread["doing"] for thread in self.threads(recorder.trace).values()]
                waits = [d for d in doings if d and d["state"] == "blocked" and d["reason"] != "idle"]
                methods = sorted(re.sub(r".*!|\(.*", "", wait["method"] or "") for wait in waits)
                self.assertEqual(methods, ["Waits.Main", "Waits.WaitForEver"])

    def test_the_export_of_a_process_without_samples_shows_its_waits(self):
        target = self.start()
        recorder = self.sample("-p", target.pid, "--rate", 1, "--format", "speedscope")
        self.await_wait(recorder.trace, "Waits.WaitForEver")
        self.stop(recorder)
        self.assertIn("Waits.WaitForEver", recorder.trace.with_suffix(".speedscope.json").read_text())

    def test_a_deadlock_outlasts_a_kill(self):
        target = self.start()
        recorder = self.sample("-p", target.pid, "--profile", "contention")
        self.tell(target, "deadlock")
        self.eventually(
            lambda: "Deadlock:" in self.jitstack("threads", recorder.trace, status=(0, 1)).out, pause=0.3
        )
        target.kill()
        self.assertIn("The target died", self.finish(recorder))
        threads = self.threads(recorder.trace)
        for name in ("Left", "Right"):
            doing = threads[name]["doing"]
            self.assertEqual((doing["reason"], doing["unfinished"], doing["deadlock"]), ("lock", True, True))
        self.assertNotIn("--profile contention", self.jitstack("report", recorder.trace).out)

    def test_a_storm_is_thinned_with_right_totals(self):
        target = self.start()
        recorder = self.sample("-p", target.pid)
        cpu, wall = map(int, self.tell(target, "storm 25000 20000").split())
        self.await_wait(recorder.trace, "Waits.WaitAfterStorm")
        self.stop(recorder)
        client = self.threads(recorder.trace)["Client"]
        self.assertAlmostEqual(client["running_ns"] / cpu, 1, delta=0.25)
        states = self.folded(recorder.trace, "--metric", "wall", "--thread", "Client")
        after = weight_under(states, "Waits.WaitAfterStorm")
        self.assertAlmostEqual((sum(states.values()) - after) / wall, 1, delta=0.1)
        self.assertGreater(weight_under(states, "Waits.Ask("), 0.85 * wall)
        if wall < 7e9:  # otherwise the machine is too busy for a storm
            events = self.jitstack("events", recorder.trace, "--thread", client["tid"]).out
            self.assertLess(events.count("State="), 25000)

    def test_a_storm_keeps_callers_apart_that_wait_at_the_same_place(self):
        target = self.start()
        recorder = self.sample("-p", target.pid)
        percent = int(self.tell(target, "twins 1500"))
        self.stop(recorder)
        stacks = self.folded(recorder.trace, "--metric", "wall")
        brief, lengthy = (weight_under(stacks, f"Waits.{name}(") for name in ("Brief", "Lengthy"))
        self.assertAlmostEqual(100 * lengthy / (brief + lengthy), percent, delta=10)

    def test_a_storm_borrows_no_frame_of_a_freed_method(self):
        target = self.start()
        recorder = self.sample("-p", target.pid)
        self.await_snapshot(recorder)
        self.tell(target, "fleeting 1000")
        self.stop(recorder)
        stacks = "\n".join(map(";".join, self.folded(recorder.trace, "--metric", "wall")))
        calls = set(re.findall(r"Calls(\w+)\(.*?Waits\.(\w+)\(", stacks))
        self.assertEqual(calls, {("Brief", "Brief"), ("Lengthy", "Lengthy")})

    def test_a_storm_lowers_the_rate_unless_one_was_given(self):
        # On one processor the two threads switch at every turn, however busy the machine is.
        target = self.start(wrapper=("taskset", "-c", min(os.sched_getaffinity(0))))
        for words, in_storm in (((), "10000000"), (("--rate", 1000), "1000000")):
            with self.subTest(words):
                recorder = self.sample("-p", target.pid, *words)
                self.await_snapshot(recorder)
                used = 0
                while used < 0.6e9:
                    used += int(self.tell(target, "storm 20000 2000").split()[0])
                for _ in range(12):
                    self.tell(target, "secret calm")
                self.stop(recorder)
                listing = self.jitstack("events", recorder.trace).out
                intervals = [ns.replace(",", "") for ns in re.findall(r"IntervalNs=([\d,]+)", listing)]
                self.assertEqual(set(intervals), {"1000000", in_storm})
                self.assertEqual(intervals[-1], "1000000")
                samples, cpu = self.folded(recorder.trace), self.folded(recorder.trace, "--metric", "cpu")
                self.assertAlmostEqual(weight_under(cpu, "Waits.Ask(") / used, 1, delta=0.3)
                self.assertAlmostEqual(weight_under(samples, "Waits.Ask(") * 1e6 / used, 1, delta=0.4)

    def test_no_memory_reaches_the_file(self):
        secret = "correct-horse-battery-staple" * 4
        target = self.start()
        recorder = self.sample("-p", target.pid)
        self.tell(target, f"secret {secret}")
        self.stop(recorder)
        self.assertGreater(weight_under(self.folded(recorder.trace), "Waits.KeepSecret"), 10)
        self.assertNotIn(secret[:8].encode(), recorder.trace.read_bytes())

    def test_no_address_of_the_kernel_reaches_the_file(self):
        symbols = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
        code = [int(words[0], 16) for words in symbols if words[1] in "tT"]
        target = self.start()
        recorder = self.sample("-p", target.pid)
        self.tell(target, "storm 10000 0")
        self.stop(recorder)
        if not any(code):
            self.skipTest("the kernel hides its symbols")
        names = {"vmlinux!" + words[2] for words in symbols} | {"vmlinux!?"}
        stacks = self.folded(recorder.trace)
        self.assertGreater(weight_under(stacks, "vmlinux!do_syscall_64;"), 0)
        self.assertLessEqual({f for frames in stacks for f in frames if f.startswith("vmlinux!")}, names)
        # Stacks hold an address as eight bytes, and symbols as a varuint.
        data = recorder.trace.read_bytes()
        found = [int.from_bytes(word, "little") for word in re.findall(rb"(?s)(?=(.{4}\xff{4}))", data)]
        for word in re.findall(rb"(?=([\x80-\xff]{9}\x01))", data):
            found.append(sum((byte & 0x7F) << 7 * i for i, byte in enumerate(word)))
        first = min(code)
        self.assertEqual([hex(address) for address in found if 0 <= address - first < 1 << 24], [])

    def test_lost_records_are_counted(self):
        target = self.start(wrapper=("taskset", "-c", min(os.sched_getaffinity(0))))
        recorder = self.sample("-p", target.pid, "--rate", 4000)
        self.await_snapshot(recorder)
        recorder.send_signal(signal.SIGSTOP)
        self.tell(target, "storm 30000 3000")
        recorder.send_signal(signal.SIGCONT)
        self.await_wait(recorder.trace, "Waits.WaitAfterStorm")
        self.tell(target, "storm 100 3000")
        self.assertRegex(self.stop(recorder), r"[1-9]\d+ of the kernel's records lost")
        warnings = "\n".join(self.info(recorder.trace)["warnings"])
        self.assertRegex(warnings, r"lost [\d,]+ CPU samples")
        self.assertRegex(warnings, r"lost [\d,]+ records of context switches")

    @needs_root
    def test_a_process_with_its_own_ids(self):
        wrapper = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
        outer = self.start(wrapper=wrapper)
        pid = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().split()[0]
        recorder = self.sample("-p", pid, "--profile", "contention")
        self.tell(outer, "deadlock")
        self.eventually(
            lambda: "Deadlock:" in self.jitstack("threads", recorder.trace, status=(0, 1)).out, pause=0.3
        )
        self.await_wait(recorder.trace, "Waits.Main")
        self.stop(recorder)
        threads = self.threads(recorder.trace)
        self.assertLess(max(threads[name]["tid"] for name in ("Left", "Right", "Forgotten")), 100)
        self.assertGreater(threads["Left"]["running_ns"], 0)


@needs_runtimes
class Choice(KernelRecording):
    def announcement(self, *words, **options):
        trace = self.folder / f"choice{self.saved}.nettrace"
        self.saved += 1
        done = self.jitstack("collect", "-o", trace, *words, "--", DOTNET, self.program, "exit 0", **options)
        return "\n".join(done.err.splitlines()[1:]), self.info(trace)["sampling"]

    def test_the_default_is_the_kernel_s_but_not_for_dotnet_trace_s_names(self):
        self.finish(self.sample("--", DOTNET, self.program, "exit 0"))
        kernel = ("Using the kernel's sampler, at 1000 Hz", "cpu_time")
        self.assertEqual(self.announcement(), kernel)
        self.assertEqual(self.announcement("--profile", "contention"), kernel)
        self.assertEqual(self.announcement("--profile", "cpu-sampling", *KERNEL), kernel)
        for words in (
            ("--sampler", "runtime"),
            ("--profile", "cpu-sampling"),
            ("--profile", "cpu,dotnet-sampled-thread-time"),
            ("--providers", "Microsoft-DotNETCore-SampleProfiler"),
        ):
            said, sampling = self.announcement(*words)
            self.assertEqual(said, "")
            self.assertNotEqual(sampling, "cpu_time")

    def test_a_refusal_is_explained(self):
        def allow_few_files():
            resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))

        said, sampling = self.announcement(preexec_fn=allow_few_files)
        self.assertRegex(said, r"^Using the runtime's sampler; the kernel's .* but it needs [^\n]*$")
        self.assertNotEqual(sampling, "cpu_time")
        output = self.folder / "refused.nettrace"
        command = ("collect", "-o", output, *KERNEL, "--", DOTNET, self.program, "exit 0")
        self.assertIn("--sampler runtime", self.error(*command, preexec_fn=allow_few_files))
        self.assertFalse(output.exists())

    def test_options_that_contradict_each_other(self):
        for words, text in (
            (("--sampler", "perf"), "auto, kernel or runtime"),
            (("--rate", "0"), "out of range"),
            (("--rate", "10001"), "at most 10000"),
            (("--rate", "100", "--sampler", "runtime"), "only the kernel's sampler"),
            ((*KERNEL, "--sampling", "off"), "sampling is off"),
        ):
            self.assertIn(text, self.error("collect", *words, "--", DOTNET, self.program, status=2))


@needs_dotnet
@needs_corpus
class Workloads(KernelRecording):
    @classmethod
    def build(cls, folder):
        return None

    def test_a_leaf_without_a_safepoint(self):
        recorder = self.sample("--", DOTNET, self.compile(WORKLOADS / "Bias.cs"), 1, "leaf")
        self.finish(recorder)
        self.assertIn("Calc.Digest", self.report(recorder.trace, "--metric", "cpu")["methods"][0]["name"])

    def start_shop(self):
        program = self.folder / "Shop.dll"
        references = [f"-r:{path}" for path in SDK.glob("packs/Microsoft.*.App.Ref/*/ref/*/*.dll")]
        compiler = next(SDK.glob("sdk/*/Roslyn/bincore/csc.dll"))
        options = ["-nologo", "-optimize", "-unsafe", f"-out:{program}"]
        self.execute([DOTNET, compiler, *options, *references, WORKLOADS / "Shop.cs"])
        framework = {"name": "Microsoft.AspNetCore.App", "version": "10.0.0"}
        program.with_suffix(".runtimeconfig.json").write_text(
            json.dumps({"runtimeOptions": {"framework": framework}})
        )
        shop = self.spawn([DOTNET, program])
        self.assertRegex(shop.stdout.readline(), "^ready")
        return shop, (self.folder / "url").read_text()

    def test_a_web_service(self):
        shop, url = self.start_shop()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for route in ("export", "deep", "report"):
            opener.open(f"{url}/{route}").read()
        recorder = self.sample("-p", shop.pid)
        for route, count in (("export", 15), ("deep", 60), ("report", 100)):
            for _ in range(count):
                opener.open(f"{url}/{route}").read()
        self.stop(recorder)
        stacks = self.folded(recorder.trace, "--metric", "cpu")

        def share(inner, outer):
            under = {frames: weight for frames, weight in stacks.items() if outer in ";".join(frames)}
            return weight_under(under, inner) / sum(under.values())

        self.assertGreater(share("CompressionNative_Deflate", "Export.Zip"), 0.7)
        self.assertGreater(share("libcrypto", "Export.Sign"), 0.7)
        self.assertAlmostEqual(share("Rules.FromA", "Rules.Leaf"), 0.75, delta=0.05)
        self.assertAlmostEqual(share("Rules.FromB", "Rules.Leaf"), 0.25, delta=0.05)
        self.assertGreater(share("coreclr![garbage collection]", "Reports.Run"), 0.1)
        self.assertEqual(share("[garbage collection]", "Rules.Leaf"), 0)
        # The runtime naps while it waits for the GC, which is no sleep of the program's.
        for frames in self.folded(recorder.trace, "--metric", "blocked"):
            self.assertFalse("Reports.Run" in ";".join(frames) and "sleep" in frames[-1], frames)
