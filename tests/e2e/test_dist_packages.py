"""The packages of `make dist`, installed outside the checkout, and its checksums and licence notices."""

import re
import shutil
import zipfile

from dist_files import DIST, STATIC_ARM64, STATIC_X64, needs_dist
from harness import DEMO, ROOT, Case, needs_runtimes
from installed import assert_records
from tools import DOTNET

ONLY_A_FOLDER = (
    '<configuration><packageSources><clear /><add key="local" value="{}" /></packageSources></configuration>'
)


@needs_dist
class Files(Case):
    def test_every_file_has_its_checksum(self):
        checked = self.execute(["sha256sum", "--check", "--strict", "SHA256SUMS"], cwd=DIST).out
        self.assertEqual(
            set(re.findall(r"^(.*): OK$", checked, re.M)),
            {path.name for path in DIST.iterdir()} - {"SHA256SUMS"},
        )

    def test_the_notices_cover_each_linked_library(self):
        linked = re.search(r"foreach\(name (archive [^)]*)", (ROOT / "cmake/StaticFile.cmake").read_text())[1]
        sources = {
            "archive": "libarchive",
            "lzma": "xz-utils",
            "zstd": "libzstd",
            "bz2": "bzip2",
            "z": "zlib",
        }
        for program in (STATIC_X64, STATIC_ARM64):
            notices = program.with_name(f"{program.name}-licenses.txt").read_text()
            headings = set(re.findall(r"^======== (\S+) \d\S* ========$", notices, re.M))
            self.assertLessEqual({sources.get(name, name) for name in linked.split()} | {"xxhash"}, headings)
            for text in (
                "GNU C Library",
                "GCC RUNTIME LIBRARY EXCEPTION",
                "GNU LESSER GENERAL PUBLIC LICENSE",
            ):
                self.assertTrue(text in notices, text)

    def test_the_tool_for_windows_has_all_that_the_zip_runs_with(self):
        def program_files(pattern):
            with zipfile.ZipFile(next(DIST.glob(pattern))) as archive:
                entries = [entry for entry in archive.infolist() if entry.filename.endswith((".exe", ".dll"))]
            return {entry.filename.split("/")[-1]: entry.CRC for entry in entries}

        expected = program_files("*-win-x64.zip")
        del expected["libjitstack.dll"]
        self.assertIn("jitstack.exe", expected)
        self.assertEqual(program_files("jitstack.win-x64.*.nupkg"), expected)


@needs_dist
@needs_runtimes
class Installed(Case):
    def install_tool(self, **variables):
        packages = self.folder / "packages"
        packages.mkdir()
        for package in DIST.glob("*.nupkg"):
            shutil.copy(package, packages)
        self.save(ONLY_A_FOLDER.format(packages).encode(), "NuGet.Config")
        environment = {
            **self.environment,
            "HOME": str(self.folder),
            "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
            **variables,
        }
        command = [DOTNET, "tool", "install", "jitstack", "--tool-path", self.folder / "tools"]
        self.execute(command, env=environment, cwd=self.folder)
        return self.folder / "tools" / "jitstack"

    def assert_reports_and_records(self, program):
        self.assertEqual(self.execute([program, "report", DEMO]).out, self.jitstack("report", DEMO).out)
        assert_records(self, program)

    def test_the_dotnet_tool(self):
        program = self.install_tool()
        self.assertTrue(program.read_bytes() == STATIC_X64.read_bytes())
        self.assert_reports_and_records(program)

    def test_the_dotnet_tool_for_arm64(self):
        program = self.install_tool(DOTNET_RUNTIME_ID="linux-arm64")
        self.assertTrue(program.read_bytes() == STATIC_ARM64.read_bytes())

    def test_the_dotnet_tool_for_alpine(self):
        program = self.install_tool(DOTNET_RUNTIME_ID="linux-musl-x64")
        self.assertTrue(program.read_bytes() == STATIC_X64.read_bytes())

    def test_the_debian_package(self):
        self.execute(["dpkg-deb", "--extract", next(DIST.glob("*.deb")), self.folder / "root"])
        self.assert_reports_and_records(self.folder / "root/usr/bin/jitstack")
