"""`merge`, and through it the writers and their outputs."""

import json
import os
import random
import resource
import signal
import subprocess
import zipfile
from collections import Counter
from struct import unpack_from

import test_etl
import test_nettrace
from clr import Method
from etl_builder import BOOT, IMAGE_ID, Etl, app_trace
from harness import CORPUS, JITSTACK, Case, needs_corpus, needs_judge
from nettrace_builder import Nettrace, counted
from test_damage import zipped

MAIN = Method("Main", 0x10000)


class Merging(Case):
    def merge(self, *words, name=None):
        self.saved += 1
        output = self.folder / (name or f"merged{self.saved}")
        self.jitstack("merge", *words, "-o", output)
        return output if name else output.rename(output.with_suffix("." + self.info(output)["format"]))

    def listing(self, *words):
        return self.jitstack("events", "--json", "--stacks", *words).out.splitlines()


class Writers(Merging):
    def test_etl_records_survive_byte_for_byte(self):
        for pointer in (4, 8):
            trace = test_etl.busy(pointer=pointer)
            trace.event(5, payload=b"odd", items={1: bytes(range(16)), 77: b"unknown"}, cpu=2)
            trace.classic(6, IMAGE_ID, 99, b"instance", instance=True)
            trace.kernel(7, 0x77, 1, b"counters", kind="compact", counters=2)
            data = self.merge(trace).read_bytes()
            self.assertEqual([record for _, _, record in trace.events if record not in data], [])

    def test_the_layout_is_the_reloggers(self):
        trace = app_trace()
        for i in range(3000):
            trace.sample(i, MAIN.inside, cpu=i % 3)
        data = self.merge(trace).read_bytes()
        headers = [unpack_from("<I20xQ8xH10xHH", data, at) for at in range(0, len(data), 65536)]
        self.assertEqual(headers[0], (65536, 0, 0, 1, 4))
        self.assertEqual(sorted(header[1] for header in headers), list(range(len(headers))))
        self.assertEqual([header[3] for header in headers[1:]], [0x20] * (len(headers) - 2) + [0x21])
        self.assertEqual(unpack_from("<II", data, 72 + 32 + 32), (0x10001, len(headers)))

    @needs_judge
    def test_compression_keeps_every_event_even_those_that_do_not_shrink(self):
        trace, generator = test_etl.busy(2000, buffer_size=65536), random.Random(1)
        for i in range(40):
            trace.event(i, payload=generator.randbytes(16000), cpu=1)
            trace.event(i, payload=bytes([i]) * generator.randrange(3000), cpu=2)
        plain, packed = self.merge(trace), self.merge(trace, "--compress")
        self.assertLess(packed.stat().st_size, plain.stat().st_size * 0.85)
        self.assertTrue(self.listing(packed)[1:] == self.listing(trace)[1:])
        self.assertEqual(self.judge(packed), self.judge(plain))

    @needs_judge
    def test_every_form_of_nettrace_is_read_alike_after_a_copy(self):
        for form in test_nettrace.FORMS:
            trace = test_nettrace.busy(**form)
            copy = self.merge(trace)
            self.assertEqual(self.listing(copy), self.listing(trace), form)
            self.assertEqual(self.judge(copy)["cpuSamples"]["method"], 20, form)

    @needs_judge
    def test_format_6_keeps_its_threads_and_labels(self):
        trace = test_nettrace.machine_wide()
        label = b"\x85" + counted("tenant") + counted("blue")
        trace.block("Labels", (7).to_bytes(4, "little") + (1).to_bytes(4, "little") + label)
        trace.event(50, labels=7, pid=7, tid=8)
        copy = self.merge(trace)
        self.assertIn(label, copy.read_bytes())
        self.assertIn(b"worker", copy.read_bytes())
        self.assertEqual(self.judge_folded("--all-stacks", copy), self.judge_folded("--all-stacks", trace))

    @needs_judge
    def test_losses_are_passed_on(self):
        etl, nettrace = test_etl.busy(), Nettrace()
        etl.events_lost = 7
        nettrace.sample(1, MAIN.inside)
        nettrace.lose(7)
        nettrace.sample(2, MAIN.inside)
        for trace in (etl, nettrace):
            copy = self.merge(trace)
            self.assertEqual(
                (self.info(copy)["events_lost"], self.judge(copy)["eventsLost"]),
                (7, self.judge(trace)["eventsLost"]),
            )

    @needs_judge
    def test_damaged_files_become_files_that_the_judge_accepts(self):
        generator = random.Random(2)
        for _ in range(6):
            data = bytearray(bytes(test_etl.busy())[:-500])
            for _ in range(30):
                data[generator.randrange(4096, len(data))] = generator.randrange(256)
            copy = self.merge(data)
            events = self.info(copy)["events"]
            self.assertGreater(events, 100)
            self.assertEqual(self.judge(copy)["rawEvents"], events)


class Files(Merging):
    def parts(self):
        kernel, clr = app_trace(), Etl()
        kernel.sample(10, MAIN.inside)
        clr.rundown(20, [MAIN])
        return kernel, clr

    def test_all_takes_the_siblings(self):
        kernel, clr = self.parts()
        main = self.save(Etl(), "My App.etl")
        self.save(kernel, "My App.kernel.etl")
        rundown = self.save(clr, "my app.clrRundown.ETL")
        self.save(Etl(boot=BOOT * 2), "My App.other.etl")
        self.assertEqual(self.stacks(self.merge(main, "--all")), {"Main": 1})
        self.assertEqual(self.info(self.merge(main, rundown, "--all"))["events"], 1 + 4 + 4)
        self.assertEqual(self.info(self.merge(main))["events"], 1)

    def test_files_that_cannot_be_one_are_refused_with_the_reason(self):
        for first, second, reason in (
            (Etl(), Etl(clock=2), "kinds of clock"),
            (Etl(), Etl(boot=BOOT * 2), "boots"),
            (Nettrace(), Nettrace(version=6), "format 6"),
            (Nettrace(), Nettrace(pid=7, day=6), "boots"),
        ):
            self.assertIn(reason, self.error("merge", first, second, "-o", self.folder / "out"))
            self.assertFalse((self.folder / "out").exists())

    def test_a_name_of_another_format_is_refused(self):
        for trace, name in (
            (Etl(), "x.nettrace"),
            (Nettrace(), "x.etl.zip"),
            (Nettrace(3), "x.netperf"),
            (Etl(), "x.etl.gz"),
        ):
            self.assertIn("is written as", self.error("merge", trace, "-o", self.folder / name, status=2))

    def test_a_zip_carries_the_symbols_of_the_input(self):
        entries = {
            "in.etl": self.parts()[0],
            "log.txt": b"log",
            "symbols\\a.pdb\\1F\\a.pdb": b"pdb",
            "../evil.pdb": b"x",
            "/abs.pdb": b"x",
        }
        with zipfile.ZipFile(self.merge(zipped(entries), self.parts()[1], name="out.zip")) as archive:
            self.assertEqual(archive.namelist(), ["out.etl", "symbols/a.pdb/1F/a.pdb"])
            self.assertEqual(archive.read("symbols/a.pdb/1F/a.pdb"), b"pdb")
            self.assertEqual(self.stacks(archive.read("out.etl")), {"Main": 1})

    def test_a_pipe_gets_the_same_bytes_as_a_file(self):
        for trace in (test_etl.busy(), test_nettrace.busy()):
            piped = subprocess.run(
                [JITSTACK, "merge", "-", "-o", "-"],
                input=bytes(trace),
                capture_output=True,
                check=True,
                env=self.environment,
            )
            self.assertTrue(piped.stdout == self.merge(trace).read_bytes())

    def test_an_input_is_never_overwritten(self):
        path = self.save(test_etl.busy())
        os.link(path, self.folder / "alias.etl")
        for command in ("merge", "repair", "trim"):
            self.assertIn("never overwritten", self.error(command, path, "-o", self.folder / "alias.etl"))

    def test_a_full_disk_or_a_kill_leaves_the_old_output_and_nothing_else(self):
        trace = self.save(test_etl.busy(5000))
        for name in ("out.etl", "out.zip"):
            for disposition, status in ((signal.SIG_IGN, 1), (signal.SIG_DFL, -signal.SIGXFSZ)):

                def limit(disposition=disposition):
                    signal.signal(signal.SIGXFSZ, disposition)
                    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

                output = self.save(b"old", name)
                before = sorted(self.folder.iterdir())
                message = self.error("merge", trace, "-o", output, status=status, preexec_fn=limit)
                self.assertTrue(status < 0 or "File too large" in message, message)
                self.assertEqual(
                    (sorted(self.folder.iterdir()), (self.folder / name).read_bytes()), (before, b"old")
                )


@needs_corpus
@needs_judge
class Corpus(Merging):
    def judged(self, *paths):
        return [
            self.execute(["judge", "--lenient", *mode, *paths]).out
            for mode in ([], ["--events"], ["--folded", "--all-stacks"])
        ]

    def assert_copies_alike(self, paths):
        self.assertTrue(paths)
        for path in paths:
            if " byte " in self.error("info", path, status=0):
                continue
            with self.subTest(path.name):
                copy = self.merge(path)
                before, after = self.judged(*self.unpack(path)), self.judged(copy)
                self.assertEqual(self.judge(copy)["rawCounts"], json.loads(before[0])["rawCounts"])
                self.assertTrue(after[1] == before[1], "events differ")
                self.assertTrue(after[2] == before[2], "stacks differ")
                copy.unlink()

    def test_unmerged_files_lose_only_their_extra_headers(self):
        path = CORPUS / "etl/unmerged-core31.zip"
        lost = Counter(self.judge("--lenient", *self.unpack(path))["rawCounts"])
        lost.subtract(self.judge(self.merge(path))["rawCounts"])
        self.assertEqual(
            {name: count for name, count in lost.items() if count}, {"Windows Kernel/EventTrace": 3}
        )

    def test_a_copy_is_read_alike(self):
        names = """etl/framework-x86-ngen.etl.zip etl/win11-no-rundown.etl etl/wpp.etl etl/win7-http.etl
            etl/pointer32-compressed.etl nettrace/core21.netperf.zip nettrace/array-payloads.nettrace.zip
            nettrace/contention.nettrace recorded/snapshot-overflow-net10.nettrace"""
        paths = [CORPUS / name for name in names.split()]
        if os.environ.get("JITSTACK_WHOLE_CORPUS"):
            paths = [
                path
                for path in sorted(CORPUS.glob("[enrb]*/*"))
                if path.suffix in (".etl", ".nettrace", ".zip", ".xz") and "unmerged" not in path.name
            ]
        self.assert_copies_alike(paths)
