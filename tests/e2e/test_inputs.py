"""Folders of traces, zstd, and Visual Studio's .diagsession."""

import gzip
import io
import random
import zipfile
from pathlib import Path
from struct import pack

from clr import Method
from diagsession_builder import HEAP_SNAPSHOT, compound_file, package_files, resource
from etl_builder import app_trace
from harness import CORPUS, Case, needs_corpus
from nettrace_builder import Nettrace

MAIN, WORK = Method("Main", 0x10000), Method("Work", 0x20000)


def sampled(trace, times, method=MAIN):
    for at in times:
        trace.sample(at, method.inside)
    trace.rundown(max(times) + 1, [MAIN, WORK])
    return trace


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def zstd_frame(content):
    """Of blocks that hold their bytes as they are."""
    starts = range(0, len(content), 1024)
    blocks = [content[at : at + 1024] for at in starts]
    headers = [
        pack("<I", len(block) << 3 | (at == starts[-1]))[:3] for at, block in zip(starts, blocks, strict=True)
    ]
    return b"\x28\xb5\x2f\xfd\0\x50" + b"".join(map(bytes.__add__, headers, blocks))


class Inputs(Case):
    def fill(self, files, name="traces"):
        for path, content in files.items():
            (self.folder / name / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name / path).write_bytes(bytes(content))
        return self.folder / name

    def assert_reads_as(self, given, trace):
        self.assertEqual(self.folded(given, "--strict"), self.folded(trace))
        self.assertEqual(self.info(given)["warnings"], self.info(trace)["warnings"])


class Folders(Inputs):
    def test_other_files_are_passed_over_and_can_be_replaced(self):
        trace = sampled(Nettrace(), range(50))
        others = {
            "notes.txt": b"slow",
            "empty": b"",
            "logs.zip": zipped({"a.log": b"x"}),
            "a.gcdump": HEAP_SNAPSHOT,
        }
        folder = self.fill(
            {"a.nettrace": trace, "old/b.nettrace": Nettrace(pid=7), "._a.nettrace": b"\0\5", **others}
        )
        self.assert_reads_as(folder, trace)
        for _ in range(2):
            self.jitstack("convert", folder, "-o", folder / "out.folded")
        self.assertIn(
            "is an input", self.error("convert", folder, "--format", "folded", "-o", folder / "a.nettrace")
        )
        self.assertIn("is a folder with no", self.error("report", self.fill(others, "others")))

    def test_copies_count_once(self):
        for name, trace in (("x.nettrace", Nettrace()), ("x.etl", app_trace())):
            with self.subTest(name):
                content = bytes(sampled(trace, range(1, 200)))
                folder = self.fill({name: content, f"{name}.gz": gzip.compress(content)}, name)
                (folder / "link").symlink_to(name)
                self.jitstack("repair", folder / name, "-o", folder / f"repaired-{name}")
                self.jitstack("trim", folder / name, "--to", 0.1, "-o", folder / f"a-trimmed-{name}")
                self.assertEqual(self.stacks(folder), {"Main": 199})
                self.assertEqual(str(self.info(folder)["warnings"]).count("is left out"), 3)

    def test_parts_add_up_unless_they_overlap(self):
        whole = self.save(sampled(Nettrace(), range(1, 200)))
        folder = self.fill({"notes.txt": b""})
        self.jitstack("trim", whole, "--to", 0.1, "-o", folder / "a.nettrace")
        self.jitstack("trim", whole, "--from", 0.1, "-o", folder / "b.nettrace")
        self.assertEqual(self.stacks(folder), {"Main": 199})
        self.jitstack("trim", whole, "--from", 0.05, "-o", folder / "b.nettrace", "--force")
        self.assertIn("would count twice", self.error("report", folder))

    def test_a_smaller_copy_that_has_another_thread_is_not_dropped(self):
        trace = Nettrace()
        for at in range(1, 60):
            for tid in (101, 102, 103)[: 3 if at == 30 else 2]:
                trace.sample(at, MAIN.inside, tid=tid)
        whole, folder = self.save(trace), self.fill({"notes.txt": b""})
        for other in (102, 103):
            self.jitstack(
                "trim", whole, "--thread", 101, "--thread", other, "-o", folder / f"{other}.nettrace"
            )
        self.assertIn("would count twice", self.error("report", folder))

    def test_processes_are_kept_apart_and_the_files_are_named(self):
        first, second = sampled(Nettrace(), range(30)), sampled(Nettrace(pid=200), range(500, 520), WORK)
        folder = self.fill({"a.nettrace": first, "b.nettrace": second})
        self.assertEqual(self.stacks(folder, "--process", 200), {"Work": 20})
        done = self.jitstack("report", folder)
        self.assertRegex(" ".join((done.out + done.err).split()), "2 traces .* a.nettrace, b.nettrace")

    @needs_corpus
    def test_other_boots_are_refused(self):
        self.assertRegex(
            self.error("report", CORPUS / "nettrace"), "cannot combine .*instead of their folder"
        )

    def test_what_may_be_a_trace_is_not_passed_over_in_silence(self):
        content = bytes(sampled(Nettrace(), range(50)))
        folder = self.fill(
            {"a.nettrace": content, "b.nettrace": bytes(64) + content[64:], "c.etl.gz": b"\x1f\x8b\x08\0 x"}
        )
        self.assertEqual(self.stacks(folder), {"Main": 50})
        self.assertRegex(str(self.info(folder)["warnings"]), "left out.*b.nettrace.*left out.*c.etl.gz")
        self.jitstack("report", folder, "--strict", status=3)


class Zstd(Inputs):
    def test_frames_alone_joined_and_nested(self):
        content = bytes(sampled(Nettrace(), range(3000)))
        half = len(content) // 2
        skipped = pack("<III", 0x184D2A50, 4, 0)
        for packed in (
            zstd_frame(content),
            skipped + zstd_frame(content[:half]) + zstd_frame(content[half:]),
            zipped({"a.nettrace.zst": zstd_frame(content)}),
        ):
            self.assert_reads_as(packed, content)

    @needs_corpus
    def test_a_file_that_is_cut_off_gives_its_start(self):
        packed = zstd_frame((CORPUS / "recorded" / "killed-net10.repaired.nettrace").read_bytes())
        info = self.info(packed[: len(packed) // 2])
        self.assertTrue(0 < info["events"] < self.info(packed)["events"])
        self.jitstack("report", packed[: len(packed) // 2], "--strict", status=3)


class Diagsessions(Inputs):
    @classmethod
    def setUpClass(cls):
        cls.etl = bytes(sampled(app_trace(), range(1, 3000)))

    def test_the_zip_and_its_unpacked_folder(self):
        files = package_files(self.etl)
        self.assert_reads_as(self.save(zipped(files), "Report.diagsession"), self.etl)
        self.assert_reads_as(self.fill(files), self.etl)

    def test_the_compound_file(self):
        noise = random.Random(1).randbytes(5000)
        large = bytes(7_500_000)  # so that the header cannot list the whole table
        for name, content in {
            "small sectors": compound_file([large, resource(self.etl), resource(noise)]),
            "large sectors": compound_file([noise, resource(self.etl)], sector_bits=12),
            "not compressed": compound_file([self.etl, HEAP_SNAPSHOT]),
            "zipped": zipped({"Report.diagsession": compound_file([resource(self.etl)])}),
        }.items():
            with self.subTest(name):
                self.assert_reads_as(content, self.etl)

    def test_damage_ends_a_resource_and_changes_nothing_before_it(self):
        packed = bytearray(resource(self.etl))
        packed[len(packed) * 3 // 4] ^= 1
        damaged = compound_file([bytes(packed)])
        self.assertTrue(0 < self.report(damaged)["total"] < 2999)
        self.jitstack("report", damaged, "--strict", status=3)
        whole = compound_file([resource(self.etl)])
        for cut in (100, 600, len(whole) // 2):
            self.assertIn("damaged or cut off", self.error("report", whole[:cut]))

    def test_it_is_not_overwritten(self):
        path = self.save(compound_file([resource(self.etl)]), "Report.diagsession")
        self.assertIn(
            "archive of a trace", self.error("convert", self.etl, "--format", "folded", "-o", Path(path))
        )
