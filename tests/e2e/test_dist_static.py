"""The static x64 file: alone in an empty root, beside musl, and with the system's curl."""

import os
import re
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import test_symbol_servers
from clr import Method
from dist_files import STATIC_X64, OtherBuild, needs_dist, needs_program
from harness import DEMO, Case, needs_runtimes, samples_with
from nettrace_builder import Nettrace
from recording import Recording, needs_root
from symbol_cases import cart_etl

MUSL = Path("/lib/ld-musl-x86_64.so.1")
FOREIGN = "Größe計算𝒳"


def foreign_trace():
    trace = Nettrace()
    for time, method in enumerate([Method(FOREIGN, 0x10000), Method("Half\ud800Pair", 0x20000)]):
        trace.load(time, method)
        trace.sample(10 + time, method.inside)
    return trace


@needs_dist
@needs_root
class EmptyRoot(Case):
    """The test's folder is the root. It has no /tmp, /dev, /proc, /etc or library."""

    def setUp(self):
        super().setUp()
        shutil.copy(STATIC_X64, self.folder / "jitstack")

    def alone(self, *words, env=None, **options):
        return self.execute(
            [shutil.which("chroot"), self.folder, "/jitstack", *words], env=env or {}, **options
        )

    def assert_same_report(self, name):
        self.assertEqual(self.alone("report", name).out, self.jitstack("report", name, cwd=self.folder).out)

    def test_the_demo_with_no_other_file(self):
        report = self.alone("report", "-", input=DEMO.read_bytes()).out
        self.assertIn("Shop.Orders.BestDiscount(long)", report)
        self.assertEqual(report, self.jitstack("report", "-", input=DEMO.read_bytes()).out)
        self.assertEqual(os.listdir(self.folder), ["jitstack"])

    def test_names_beyond_ascii(self):
        self.save(foreign_trace(), "t.nettrace")
        self.assertRegex(self.alone("report", "t.nettrace").out, f"(?s)(?=.*{FOREIGN}).*Half\ufffdPair")
        self.assert_same_report("t.nettrace")

    def test_archives_with_such_names(self):
        """A 7z archive has its names in UTF-16. A warning shows the name of the damaged entry."""
        name = f"{FOREIGN}.nettrace"
        self.save(bytes(foreign_trace())[:-1], name)
        self.environment["LC_ALL"] = "C.UTF-8"
        for archive in ("t.zip", "t.7z", "t.tar.xz", "t.tar.gz"):
            with self.subTest(archive):
                self.execute(["bsdtar", "-caf", archive, name], cwd=self.folder)
                self.assertIn(f"{archive}:{name}", self.alone("report", archive).err)
                self.assert_same_report(archive)

    def test_outputs(self):
        self.save(foreign_trace(), "t.nettrace")
        self.alone("merge", "t.nettrace", "-o", f"{FOREIGN}.nettrace.zip")
        with zipfile.ZipFile(self.folder / f"{FOREIGN}.nettrace.zip") as archive:
            self.assertEqual(archive.namelist(), [f"{FOREIGN}.nettrace"])
        self.alone("convert", "t.nettrace", "--format", "sqlite", "-o", "t.db")
        with closing(sqlite3.connect(self.folder / "t.db")) as database:
            self.assertIn(FOREIGN, "".join(database.iterdump()))
        for format in ("folded", "pprof", "speedscope", "html"):
            words = ["convert", "t.nettrace", "--format", format, "-o"]
            self.alone(*words, f"ours.{format}")
            expected = self.jitstack(*words, "-", cwd=self.folder, errors="replace").stdout
            self.assertEqual((self.folder / f"ours.{format}").read_bytes(), expected, format)

    def test_a_temporary_folder_that_the_user_chose_is_not_replaced_with_memory(self):
        failure = self.alone("report", "-", input=DEMO.read_bytes(), env={"TMPDIR": "/absent"}, status=1)
        self.assertIn("/absent", failure.err)

    def test_a_download_says_that_it_needs_curl(self):
        self.save(cart_etl(), "t.etl")
        done = self.alone("report", "t.etl", "--symbol-server", "http://127.0.0.1:1", env={"HOME": "/"})
        self.assertIn("static build of jitstack needs the curl program", done.err)

    def test_beside_musl(self):
        if not MUSL.exists():
            self.skipTest("needs Debian's musl")
        (self.folder / "lib").mkdir()
        for name in (MUSL.name, "libc.so.6", "libc.so"):
            shutil.copy(MUSL, self.folder / "lib" / name)
        self.assertIn("musl libc", self.execute(["chroot", self.folder, MUSL], status=1).err)
        shutil.copy(DEMO, self.folder)
        self.assert_same_report(DEMO.name)


@needs_dist
@needs_root
@needs_runtimes
class FromTheHost(Recording):
    def work_until_sampled(self, target, trace):
        self.await_samples(trace, "Subject.Late", 200, work=lambda: self.tell(target, "late 500"))

    def test_a_killed_process_in_its_own_namespaces(self):
        folder = self.folder / "private"
        folder.mkdir()
        script = f'mount -t tmpfs none {folder} && exec "$@"'
        namespaces = ["unshare", "-mpf", "--kill-child", "--mount-proc", "sh", "-c", script, "sh"]
        for sampler in ("runtime", "kernel"):
            with self.subTest(sampler):
                target = self.start(wrapper=namespaces, TMPDIR=str(folder))
                pid = Path(f"/proc/{target.pid}/task/{target.pid}/children").read_text().strip()
                trace = self.folder / f"{sampler}.nettrace"
                recorder = self.spawn([STATIC_X64, "collect", "-p", pid, "--sampler", sampler, "-o", trace])
                recorder.trace = trace
                line = recorder.stderr.readline()
                if "cannot use the kernel's sampler: it needs" in line:
                    self.skipTest(line.strip())
                self.assertRegex(line, "^Recording")
                self.await_snapshot(recorder)
                self.work_until_sampled(target, trace)
                target.kill()
                self.finish(recorder)
                self.assertGreater(samples_with(self.folded(trace), "Subject.Late"), 0)
                self.assertGreaterEqual(self.named_share(trace), 0.99)


@needs_dist
class SameTests(OtherBuild):
    """The tests of the parts that are linked differently."""

    def test_archives_and_files(self):
        self.pass_tests_with(STATIC_X64, "test_archives", "test_files.Paths", "test_files.Pipes")

    @needs_program("curl")
    def test_symbol_servers(self):
        self.pass_tests_with(STATIC_X64, "test_symbol_servers")


@needs_dist
@needs_program("curl")
class Curl(test_symbol_servers.ServerCase):
    def fetch_from(self, url):
        return self.execute([STATIC_X64, "report", cart_etl(), "--symbol-server", url], cwd=self.folder)

    def test_a_url_gives_curl_no_option(self):
        self.fetch_from(f'{self.url}/a"\ntrace "written"\nurl "{self.url}/b')
        self.fetch_from(f"{self.url}/{{a,b}}")
        self.assertFalse((self.folder / "written").exists())
        self.assertEqual({re.match("/[^/]*", path)[0] for path in self.server.asked}, {"/{a,b}"})

    def test_a_password_is_in_no_argument_and_no_message(self):
        script = f'#!/bin/sh\necho "$@" >>arguments\nexec {shutil.which("curl")} "$@"\n'
        Path(self.save(script.encode(), "curl")).chmod(0o755)
        self.environment["PATH"] = f"{self.folder}:{os.environ['PATH']}"
        self.server.otherwise = 503
        done = self.fetch_from(self.url.replace("//", "//user:secret@"))
        self.assertIn("status 503", done.err)
        self.assertNotIn("secret", done.err + (self.folder / "arguments").read_text())
