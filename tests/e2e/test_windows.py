"""The Windows zip against the Linux program."""

import io
import os
import re
import shutil
import struct
import zipfile

from etl_builder import app_trace
from harness import CORPUS, DEMO, driver, needs_corpus
from wine import ZIP, WindowsCase, windows_path

FOLDED = ("convert", "--format", "folded", "-o")
# They are where a trace says that Windows had its own.
ABOUT_WINES_DLLS = r"(?i)(warning: C:.Windows.* is not used.*\n)+(warning: more files cannot.*\n)?"
NAME = "Größe 名前 🧵"


class Windows(WindowsCase):
    def assert_same(self, *words, **options):
        options["errors"] = "replace"
        linux = self.jitstack(*words, status=(0, 1, 2, 3), **options)
        windows = self.windows(*words, status=linux.returncode, **options)
        self.assertTrue(windows.stdout == linux.stdout, "the outputs differ")
        self.assertEqual(re.sub(ABOUT_WINES_DLLS, "", windows.err), linux.err)
        return windows

    def demo_folded(self):
        return self.jitstack(*FOLDED, "-", DEMO).stdout

    @needs_corpus
    def test_every_corpus_file_gives_the_same_stacks_messages_and_status(self):
        files = sorted(path for path in CORPUS.rglob("*") if path.is_file())
        with_stacks = 0
        for path in files:
            with self.subTest(path.name):
                with_stacks += bool(self.assert_same(*FOLDED, "-", "--strict", path).stdout)
        self.assertGreater(with_stacks, 40)

    @needs_corpus
    def test_other_commands_give_the_same_bytes(self):
        for trace in (DEMO, CORPUS / "etl" / "win11-no-rundown.etl"):
            for command in (
                "report",
                "report --json -n 0",
                "info --json",
                "events --json",
                "convert --format speedscope -o -",
                "repair -o -",
                "trim --from 0.5 --prune-rundown -o -",
            ):
                with self.subTest(command, trace=trace.name):
                    self.assertEqual(self.assert_same(*command.split(), trace).returncode, 0)

    def test_a_program_uses_the_zips_library(self):
        example = shutil.copy(ZIP.with_name("hottest.exe"), self.exe.parent)
        self.assertEqual(
            self.wine(example, DEMO).out.split(), self.execute([driver("hottest"), DEMO]).out.split()
        )
        self.assertIn(b"libjitstack.dll", ZIP.with_name("hottest.exe").read_bytes())

    def test_usage(self):
        for words in ("--version", "collect --help", "report --jso x", "report -n", "Größe", "info -- -x"):
            with self.subTest(words):
                self.assert_same(*words.split())

    def test_standard_streams_are_binary(self):
        trace = app_trace()
        trace.event(1, payload=b"\r\n\n\x1a" + bytes(range(256)))
        merged = self.assert_same("merge", "-", "-o", "-", input=bytes(trace)).stdout
        self.assertIn(b"\r\n\n\x1a", merged)
        with open(DEMO, "rb") as file:
            self.assertEqual(self.windows(*FOLDED, "-", "-", stdin=file).stdout, self.demo_folded())

    def test_unicode_and_long_paths(self):
        folder = self.folder.joinpath(*[NAME * 8] * 5)
        folder.mkdir(parents=True)
        self.assertGreater(len(str(folder)), 400)
        (folder / f"{NAME}.xz").write_bytes(DEMO.read_bytes())
        self.windows(*FOLDED, windows_path(folder / NAME), windows_path(folder / f"{NAME}.xz"))
        self.assertEqual((folder / NAME).read_bytes(), self.demo_folded())
        self.assertEqual(sorted(os.listdir(folder)), [NAME, f"{NAME}.xz"])
        self.assertIn(f"cannot open {NAME}: No such file", self.windows("info", NAME, status=1).err)

    def test_unicode_names_in_a_zip(self):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr(f"{NAME}.etl", bytes(app_trace()))
            archive.writestr(f"symbols/{NAME}.pdb", b"symbols")
        for program in (self.jitstack, self.windows):
            with self.subTest(program.__name__):
                self.assertIn(
                    f"in.zip:{NAME}.etl", program("info", self.save(packed.getvalue(), "in.zip")).out
                )
                program("merge", "in.zip", "-o", f"{NAME}.zip", "--force", cwd=self.folder)
                with zipfile.ZipFile(self.folder / f"{NAME}.zip") as archive:
                    self.assertEqual(archive.namelist(), [f"{NAME}.etl", f"symbols/{NAME}.pdb"])

    def test_an_output_appears_whole_or_not_at_all(self):
        trace = self.save(DEMO.read_bytes(), "Trace.xz")
        output = self.folder / "out.nettrace"
        output.write_text("before")
        self.windows("trim", trace, "--provider", "Nobody", "-o", output, status=1)
        self.assertEqual(output.read_text(), "before")
        self.windows("merge", trace, "-o", output)
        self.assertEqual(
            output.read_bytes(), self.jitstack("merge", trace, "-o", "-", errors="replace").stdout
        )
        self.assertIn("is a trace", self.windows("events", trace, "-o", output, status=1).err)
        self.assertIn("is an input", self.windows(*FOLDED, windows_path(trace).upper(), trace, status=1).err)
        self.assertIn("is left out", self.windows("info", self.folder).err)  # the copy
        self.windows(*FOLDED, "NUL", trace, cwd=self.folder)
        self.assertEqual(sorted(os.listdir(self.folder)), ["Trace.xz", "out.nettrace"])

    def test_wildcards_and_siblings(self):
        for name, id in (("x.etl", 1), ("x.user.etl", 2), ("x.kernel.etl", 3)):
            trace = app_trace()
            trace.event(id, id=id)
            self.save(trace, name)
        self.save(b"its short name ends in .ETL", "x.etlx")
        for words in (["--all", "x.etl"], [windows_path(self.folder / "X*.etl")], ["x*.et?"]):
            self.assertIn(
                "Wrote 6 events",  # the header, one process and thread, and an event of each file
                self.windows("merge", *words, "-o", "all.etl", "--force", cwd=self.folder).out,
            )
        self.assertIn("cannot open y*.etl", self.windows("info", "y*.etl", status=1).err)

    def test_a_file_over_4_gb(self):
        """Each small buffer is given the largest size there is, and the rest of it is a hole."""
        small, large = 4096, 16 << 20
        trace = app_trace(buffer_size=small)
        for i in range(300):
            trace.sample(i + 1, 0x1000)
            trace.event(i + 1, payload=bytes([1]) * 3800)
        data = bytearray(bytes(trace))
        struct.pack_into("<I", data, 72 + 32, large)
        path = self.folder / "large.etl"
        with open(path, "wb") as file:
            for at in range(0, len(data), small):
                struct.pack_into("<I", data, at, large)
                file.seek(at // small * large)
                file.write(data[at : at + small])
            file.seek(len(data) // small * large - 1)
            file.write(b"\xff")
        self.assertGreater(path.stat().st_size, 4.5 * 2**30)
        self.assertRegex(self.assert_same(*FOLDED, "-", "--strict", path).out, r" 300\n$")

    def test_every_dll_has_its_licence(self):
        folder = self.exe.parent
        index = (folder / "licenses" / "README.txt").read_text()
        packages = {
            dll: name
            for dlls, name in re.findall(r"^(.*\.dll): (\S+)", index, re.M)
            for dll in dlls.split(", ")
        }
        self.assertCountEqual([*packages, "libjitstack.dll"], [path.name for path in folder.glob("*.dll")])
        self.assertIn("vcruntime140.dll", packages)  # Wine has its own, so no other test would miss it
        for name in set(packages.values()) - {"libsqlite"}:
            self.assertTrue(any((folder / "licenses" / name).iterdir()), name)

    def test_paths_from_a_trace_stay_on_this_machine(self):
        local = [r"C:\a\b.dll", "c:/a/..b/console.dll", r"C:\com10\x"]
        others = [
            r"\\host\share\a",
            r"//host/a",
            r"\\?\C:\a",
            r"\\.\pipe\a",
            r"\??\C:\a",
            r"\a",
            r"C:a",
            r"a.dll",
            r"/usr/lib/a",
            r"C:\a\..\b",
            r"C:\a\NUL",
            r"C:\a\com1.dll",
            r"C:\LPT²\a",
            r"C:\a:stream",
        ]
        self.assertEqual(self.wine(self.probe, "local", *others, "", *local).out.splitlines(), local)

    def test_folders_and_places(self):
        deep = self.folder.joinpath(*[NAME * 8] * 4)
        for _ in range(2):
            self.wine(self.probe, "create", windows_path(deep))
        (deep / "dotnet.exe").touch()
        self.wine(self.probe, "create", windows_path(deep / "dotnet.exe"), status=1)
        near = self.folder / "near"
        near.mkdir()
        (near / "dotnet.exe").touch()
        self.wine_variables = {"DOTNET_ROOT": windows_path(deep), "WINEPATH": windows_path(near)}
        cache, *roots = self.wine(self.probe, "places").out.splitlines()
        self.assertRegex(cache, r"^C:\\.*\\Local\\jitstack$")
        self.assertEqual(roots, [windows_path(deep), windows_path(near)])

    def test_a_child_gets_its_words_back(self):
        words = ["", "a b", 'say "x"', "ends\\", "two words\\\\", '\\"', NAME]
        done = self.wine(self.probe, "run", windows_path(self.probe), "echo", *words, status=len(words))
        self.assertEqual((done.out, done.err.splitlines()), ("", words))
        self.assertIn("No such file", self.wine(self.probe, "run", "missing", status=1).out)
