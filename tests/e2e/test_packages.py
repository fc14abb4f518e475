"""Installs the last commit outside the checkout, from a clone and from its .deb, and uses the result."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import CORPUS, DEMO, ROOT, Case, needs_runtimes
from installed import assert_records

TOOLS = ["git", "pkg-config", "man", "dpkg-deb", "dpkg-shlibdeps", "file"]
TRACE = CORPUS / "etl" / "framework-x64.etl.zip" if CORPUS.is_dir() else DEMO
HOTTEST = ROOT / "examples" / "hottest.c"


@unittest.skipUnless(
    all(map(shutil.which, TOOLS)) and (ROOT / ".git").exists(), f"needs a clone, and {TOOLS}"
)
class Installed(Case):
    @classmethod
    def setUpClass(cls):
        scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        clone, cls.prefix, cls.root = scratch / "clone", scratch / "prefix", scratch / "root"
        options = {"check": True, "stdout": subprocess.DEVNULL, "env": {**os.environ, "MAKEFLAGS": ""}}
        subprocess.run(
            ["git", "-c", "advice.detachedHead=false", "clone", "-q", ROOT.as_uri(), clone], **options
        )
        unoptimized = (
            "CMAKE_FLAGS=-DCMAKE_C_FLAGS_RELEASE=-DNDEBUG"  # which compiles faster and installs alike
        )
        subprocess.run(["make", "install", f"PREFIX={cls.prefix}", unoptimized], cwd=clone, **options)
        subprocess.run(["make", "deb", "DEB_BUILD=build"], cwd=clone, **options)
        cls.package = shutil.copy(next(clone.glob("build/*.deb")), scratch)
        subprocess.run(["dpkg-deb", "--extract", cls.package, cls.root], **options)
        shutil.rmtree(clone)

    def assert_prints_the_hottest(self, program):
        self.assertIn(
            self.report(TRACE)["methods"][0]["name"], self.execute([program, TRACE]).out.splitlines()[0]
        )

    def build_with_pkg_config(self, prefix):
        self.environment["PKG_CONFIG_PATH"] = str(next(prefix.rglob("jitstack.pc")).parent)
        flags = self.execute(["pkg-config", "--cflags", "--libs", "jitstack"]).out.split()
        self.execute(["cc", HOTTEST, "-o", self.folder / "hottest", *flags])
        return self.folder / "hottest"

    def test_the_program(self):
        for prefix in (self.prefix, self.root / "usr"):
            report = self.execute([prefix / "bin/jitstack", "report", TRACE]).out
            self.assertEqual(report, self.jitstack("report", TRACE).out)

    @needs_runtimes
    def test_it_records(self):
        assert_records(self, self.prefix / "bin/jitstack", self.root / "usr/bin/jitstack")

    def test_pkg_config_after_make_install(self):
        self.assert_prints_the_hottest(self.build_with_pkg_config(self.prefix))

    def test_pkg_config_from_the_package(self):
        self.environment.update(
            PKG_CONFIG_SYSROOT_DIR=str(self.root),
            PKG_CONFIG_ALLOW_SYSTEM_CFLAGS="1",
            PKG_CONFIG_ALLOW_SYSTEM_LIBS="1",
            LD_LIBRARY_PATH=str(next(self.root.rglob("libjitstack.so.0")).parent),
        )
        self.assert_prints_the_hottest(self.build_with_pkg_config(self.root))

    def test_the_cmake_package(self):
        self.save(
            f"""cmake_minimum_required(VERSION 3.20)
            project(user C)
            find_package(jitstack 0.1 REQUIRED COMPONENTS static)
            foreach(kind jitstack static)
              add_executable(with_${{kind}} "{HOTTEST}")
              target_link_libraries(with_${{kind}} PRIVATE jitstack::${{kind}})
            endforeach()""".encode(),
            "CMakeLists.txt",
        )
        build = self.folder / "build"
        self.execute(["cmake", "-S", self.folder, "-B", build, f"-DCMAKE_PREFIX_PATH={self.prefix}"])
        self.execute(["cmake", "--build", build])
        self.assert_prints_the_hottest(build / "with_jitstack")
        self.assert_prints_the_hottest(build / "with_static")

    def test_the_package_depends_on_each_library_it_uses(self):
        depends = self.execute(["dpkg-deb", "--field", self.package, "Depends"]).out
        for library in ("libarchive", "libc6", "libcurl", "libsqlite3", "libssl", "libzstd", "zlib"):
            self.assertIn(library, depends)

    def test_the_man_page_has_every_option(self):
        self.environment["MANWIDTH"] = "200"
        page = self.execute(["man", "--warnings", "-l", self.prefix / "share/man/man1/jitstack.1"])
        self.assertEqual(page.err, "")
        commands = re.findall(r"^  ([a-z-]+)  ", self.jitstack("--help").out, re.M)
        self.assertGreater(len(commands), 10)
        for command in commands:
            section = re.search(rf"^   {command}\n(.*?)^ {{0,3}}\w", page.out, re.M | re.S)[1]
            self.assertEqual(
                section.split(), re.sub("Usage:|Options:", "", self.jitstack(command, "-h").out).split()
            )

    def test_the_completions_are_where_debian_looks(self):
        for name in ("bash-completion/completions/jitstack", "zsh/vendor-completions/_jitstack"):
            self.assertTrue((self.root / "usr/share" / name).is_file(), name)
