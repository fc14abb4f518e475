"""What an output may replace, who can read it, and what it can be called."""

import gzip
import io
import lzma
import os
import random
import stat
import subprocess
import tarfile
import unittest
from pathlib import Path

from harness import DEMO, JITSTACK, Case, needs_linux
from nettrace_builder import Nettrace
from test_damage import blocks_of_samples, zipped
from test_files import NOBODY, traces

REWRITES = ("merge", "repair", "trim")


def tarred(name, content):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        entry = tarfile.TarInfo(name)
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


class Replacing(Case):
    def commands(self):
        trace = self.save(traces()["etl"], "input.etl")
        return [[name, trace] for name in (*REWRITES, "events")] + [
            ["convert", "--format", "folded", trace],
            ["wpr-profile"],
        ]

    def assert_kept(self, data, name, what, command=("wpr-profile",)):
        with self.subTest(name=name, command=command[0]):
            path = Path(self.save(data, name))
            before = sorted(self.folder.iterdir())
            self.assertRegex(self.error(*command, "-o", path), f"{name} .*{what}.*--force")
            self.assertEqual((path.read_bytes(), sorted(self.folder.iterdir())), (data, before))
            self.jitstack(*command, "-o", path, "--force")
            self.assertNotEqual(path.read_bytes(), data)

    def test_every_command_keeps_a_trace_unless_forced(self):
        for command in self.commands():
            for kind, data in traces().items():
                self.assert_kept(data, f"bare-{kind}", "is a trace", command)

    def test_archives_of_traces(self):
        for kind, data in traces().items():
            forms = {
                "zip": zipped({"notes.txt": b"notes", "sub/x": data}),
                "gzip": gzip.compress(data),
                "xz": lzma.compress(data),
                "tgz": gzip.compress(tarred("x", data)),
                "nested": zipped({"inner": zipped({"x": data})}),
                "cut": zipped({"x": data})[:-100],
            }
            for form, packed in forms.items():
                self.assert_kept(packed, f"{kind}-{form}", "archive")

    def test_archives_that_cannot_be_searched(self):
        noise = random.Random(1).randbytes(5000)
        self.assert_kept(zipped({"noise": noise, "x": traces()["etl"]})[:2000], "cut", "may hold a trace")
        for name in ("t.z02", "t.zip", "t.7z.002"):
            self.assert_kept(noise, name, "may hold a trace")
        self.assert_kept(b"\x28\xb5\x2f\xfd" + noise, "zstd", "may hold a trace")

    def test_damaged_traces(self):
        for kind, data in traces().items():
            self.assert_kept(data[:100], f"cut-{kind}", "is a trace")
            self.assert_kept(bytes(600) + data[600:], f"zeroed.{kind}", "damaged trace")
        for kind, size in (("etl", 600), ("nettrace", 40), ("netperf", 40)):
            self.assert_kept(bytes(size) + traces()[kind][size:], f"headless-{kind}", "damaged trace")

    def test_a_link_to_a_trace(self):
        data = traces()["etl"]
        os.symlink(self.save(data, "real"), self.folder / "link")
        self.assertIn("link is a trace", self.error("wpr-profile", "-o", self.folder / "link"))
        self.assertEqual((self.folder / "real").read_bytes(), data)

    def test_other_files_are_replaced(self):
        trace = self.save(traces()["etl"])
        for name in ("x.folded", "x.pb.gz", "x.db", "x.html", "x.json"):
            for _ in range(2):
                self.jitstack("convert", trace, "-o", self.folder / name)
        others = {"empty.etl": b"", "text.etl": b"old", "x.zip": zipped({"notes": b"text"})}
        others["noise"] = random.Random(1).randbytes(100000)
        for name, data in others.items():
            self.jitstack("merge", trace, "-o", self.save(data, name))
            self.assertEqual(self.folded(self.folder / name), self.folded(trace))

    def test_force_does_not_replace_an_input(self):
        for command in self.commands()[:-1]:
            self.assertIn("is an input", self.error(*command, "--force", "-o", command[-1]))
            self.assertEqual(Path(command[-1]).read_bytes(), traces()["etl"])

    @needs_linux
    def test_a_trace_that_appears_while_the_output_is_written(self):
        data, kept = lzma.decompress(DEMO.read_bytes()), blocks_of_samples(4)[0]
        folder = self.folder / "out"
        folder.mkdir()
        for old in (None, b"text"):
            path = folder / f"events{len(old or '')}"
            if old:
                path.write_bytes(old)
            pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
            with subprocess.Popen([JITSTACK, "events", "-", "-o", path], **pipes) as process:
                process.stdin.write(data[:4096])
                process.stdin.flush()
                self.eventually(lambda process=process: self.has_file_in(process.pid, folder))
                path.write_bytes(kept)
                said = process.communicate(data[4096:])[1].decode()
            self.assertEqual((process.returncode, path.read_bytes()), (1, kept))
            self.assertRegex(said, "is a trace.*--force")
        self.assertEqual(sorted(os.listdir(folder)), ["events0", "events4"])

    def has_file_in(self, pid, folder):
        """Whether the process has a file open there that is not yet in its place."""
        targets = [Path(os.path.realpath(link)) for link in Path(f"/proc/{pid}/fd").iterdir()]
        return any(t.parent == folder and (t.name[0] == "#" or t.suffix == ".partial") for t in targets)


class Modes(Case):
    def test_a_rewritten_trace_is_as_private_as_its_input(self):
        data = traces()["etl"]
        for mode, expected in ((0o600, 0o600), (0o640, 0o640), (0o400, 0o600), (0o666, 0o644)):
            for content in (data, zipped({"t.etl": data})):
                trace = self.save(content)
                os.chmod(trace, mode)
                for command in REWRITES:
                    for ending in ("etl", "zip"):
                        output = f"{trace}.{command}.{ending}"
                        self.jitstack(command, trace, "-o", output, umask=0o022)
                        self.assertEqual(mode_of(output), expected, output)

    def test_the_least_readable_input_counts(self):
        paths = [self.save(trace) for trace in self.two_parts()]
        for modes in ((0o644, 0o600), (0o600, 0o644)):
            for path, mode in zip(paths, modes):
                os.chmod(path, mode)
            output = self.save(b"old")
            os.chmod(output, 0o664)
            self.jitstack("merge", *paths, "-o", output)
            self.assertEqual(mode_of(output), 0o600)

    def two_parts(self):
        first, second = Nettrace(4), Nettrace(4)
        first.sample(1, 0x1000)
        second.sample(2, 0x2000)
        return first, second

    @unittest.skipUnless(os.getuid() == 0, "only root can give files away")
    def test_another_group_gains_nothing(self):
        trace, output = self.save(traces()["etl"]), self.folder / "out.etl"
        os.chown(trace, 0, NOBODY)
        os.chmod(trace, 0o640)
        self.jitstack("merge", trace, "-o", output, umask=0o022)
        self.assertEqual(mode_of(output), 0o600)

    def test_a_replaced_file_keeps_its_mode(self):
        trace = self.save(traces()["etl"])
        os.chmod(trace, 0o644)
        for mode in (0o600, 0o664, 0o444):
            for command in (["events", trace], ["merge", trace], ["wpr-profile"]):
                output = self.save(b"old")
                os.chmod(output, mode)
                self.jitstack(*command, "-o", output, umask=0o022)
                self.assertEqual(mode_of(output), mode)
                self.assertNotEqual(Path(output).read_bytes(), b"old")


class Names(Case):
    def test_the_longest_names(self):
        trace = self.save(traces()["etl"])
        names = ["n" * (size - 4) + ".etl" for size in (245, 246, 255)] + ["追" * 83 + "ab.zip"]
        for name in names:
            self.jitstack("merge", trace, "-o", self.folder / name)
            self.assertEqual(self.folded(self.folder / name), self.folded(trace))
        self.assertIn("too long", self.error("merge", trace, "-o", self.folder / ("n" * 256)))
        self.assertEqual(sorted(os.listdir(self.folder)), sorted([*names, Path(trace).name]))
