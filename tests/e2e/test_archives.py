"""Archives with an entry that is hard or impossible to unpack, and split archives."""

import random
import shutil
import unittest
import zipfile

import test_etl
from harness import Case
from nettrace_builder import Nettrace
from test_damage import MAIN, zipped
from zip_builder import (
    CHECKSUM_FOLLOWS,
    DEFLATE64,
    ENCRYPTED,
    STORED,
    deflate64,
    without_matches,
    zip_of,
)


def stored(name, content, method=STORED, flags=0):
    return name, content, method, content, flags


def main_and_snapshot():
    main, snapshot = Nettrace(), Nettrace()
    main.sample(1, MAIN.inside)
    snapshot.rundown(2, [MAIN])
    return bytes(main), bytes(snapshot)


class Deflate64(Case):
    def test_it_is_read_beside_other_entries(self):
        main, snapshot = main_and_snapshot()
        for packed in (without_matches(snapshot), without_matches(snapshot, 0), deflate64([snapshot])[0]):
            for flags in (0, CHECKSUM_FOLLOWS):
                entries = [stored("main", main), ("snapshot", snapshot, DEFLATE64, packed, flags)]
                for order in (entries, entries[::-1]):
                    self.assertEqual(self.stacks("--strict", zip_of(*order)), {"Main": 1})

    def test_long_and_far_matches(self):
        """A symbol file is passed on to a zipped output, which shows every byte."""
        generator = random.Random(64)
        steps = [generator.randbytes(70000), (65538, 65536), (3, 32769), (258, 49153), (259, 1)]
        for _ in range(200):
            match = (generator.randint(3, 2000), generator.randint(1, 2 ** generator.randint(0, 16)))
            steps += [generator.randbytes(3), match]
        skewed = bytes(min(255, int(generator.expovariate(0.3))) for _ in range(300000))  # has long codes
        for packed, content in (deflate64(steps), (without_matches(skewed), skewed)):
            archive = zip_of(stored("t", main_and_snapshot()[0]), ("x.pdb", content, DEFLATE64, packed, 0))
            output = f"{self.save(archive)}.zip"
            self.jitstack("merge", archive, "-o", output)
            with zipfile.ZipFile(output) as written:
                self.assertTrue(written.read("x.pdb") == content)

    def test_damage_is_blamed_on_its_own_entry(self):
        main, snapshot = main_and_snapshot()
        for flags in (0, CHECKSUM_FOLLOWS):
            wrong = ("snapshot", snapshot[:-1] + b"?", DEFLATE64, without_matches(snapshot), flags)
            info = self.info(zip_of(wrong, stored("main", main)))
            health = {file["name"].split(":")[-1]: file["complete"] for file in info["files"]}
            self.assertEqual(health, {"snapshot": False, "main": True})

    def test_a_cut_entry_gives_its_start(self):
        data = bytes(test_etl.busy(8000))
        archive = zip_of(("t.etl", data, DEFLATE64, without_matches(data), 0))
        info = self.info(archive[: len(archive) * 3 // 4])
        self.assertTrue(3000 < info["samples"] < 8000 and not info["complete"], info)


class EntriesThatAreLeftOut(Case):
    def setUp(self):
        super().setUp()
        self.main, self.snapshot = main_and_snapshot()

    def test_one_that_another_program_can_unpack_is_an_error(self):
        for name in ("b.etl", "inner.zip", "bare"):
            for how, cause in (({"method": 10}, "compression method"), ({"flags": ENCRYPTED}, "encrypted")):
                entries = [stored("a.etl", self.main), stored(name, self.snapshot, **how)]
                for archive in (zip_of(*entries), zip_of(*entries[::-1]), zipped({"z": zip_of(*entries)})):
                    said = self.error("info", archive)
                    self.assertRegex(said, f"cannot unpack {name} in .*{cause}.*7-Zip")
                    self.assertNotIn("a.etl", said)

    def test_an_encrypted_note_is_only_mentioned(self):
        info = self.info(zip_of(stored("notes.txt", b"x" * 50, flags=ENCRYPTED), stored("a", self.main)))
        self.assertTrue(info["complete"])
        self.assertRegex("".join(info["warnings"]), "^notes.txt in .* is left out: it is encrypted$")

    def test_a_lost_one_is_named_and_no_other_is_blamed(self):
        deep = zipped({"2": zipped({"lost": zipped({"t": self.snapshot})})})
        for entry in (
            ("lost.etl", self.snapshot, 8, b"\xff" * 50, 0),
            stored("lost.etl", bytes(600) + self.snapshot),
            stored("lost.zip", zipped({"t": self.snapshot})[:20]),
            stored("lost.etl.zst", b"\x28\xb5\x2f\xfd\0\0"),
            stored("lost.z01", b"PK\7\x08" + zipped({"t": self.snapshot})),
            stored("1", deep),
        ):
            with self.subTest(entry[0]):
                archive = zip_of(entry, stored("good", self.main))
                info = self.info(archive)
                self.assertEqual((info["complete"], info["files"][0]["complete"]), (False, True))
                self.assertRegex("".join(info["warnings"]), "lost.* (may be a trace|traces may be missing)")
                self.assertNotIn("good", "".join(info["warnings"]))
                self.jitstack("info", "--strict", archive, status=3)


class SplitArchives(Case):
    def setUp(self):
        super().setUp()
        self.save(test_etl.busy(4000), "t.etl")

    def assert_named(self, parts):
        self.assertGreater(len(parts), 2)
        for part in parts:
            self.assertRegex(self.error("info", part), f"{part.name} is one part of a split archive.*7-Zip")
            self.assertIn("--force", self.error("wpr-profile", "-o", part))

    @unittest.skipUnless(shutil.which("zip"), "zip is not on PATH")
    def test_the_parts_that_zip_writes(self):
        self.execute(["zip", "-0", "-s", "64k", "t.zip", "t.etl"], cwd=self.folder)
        self.assert_named(sorted(self.folder.glob("t.z*")))

    def test_numbered_parts(self):
        for kind in ("zip", "7z"):
            self.execute(["bsdtar", "-a", "-cf", f"t.{kind}", "t.etl"], cwd=self.folder)
            data = (self.folder / f"t.{kind}").read_bytes()
            size = len(data) // 3 + 1
            for i in range(3):
                self.save(data[i * size : (i + 1) * size], f"t.{kind}.00{i + 1}")
            self.assert_named(sorted(self.folder.glob(f"t.{kind}.0*")))
            self.assertEqual(self.info("--strict", self.save(data, f"whole.{kind}.001"))["samples"], 4000)
