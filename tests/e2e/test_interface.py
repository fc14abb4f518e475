"""What the library shows to programs, and which of its parts may know each other."""

import graphlib
import re
import sys
import unittest
from pathlib import Path

from harness import JITSTACK, ROOT, Case
from layout import layout

BUILD = Path(JITSTACK).parent
EXPORTS = set((ROOT / "cmake" / "exports.txt").read_text().split())
PLATFORM_HEADER = re.compile(
    r"#include <(sys/|unistd|fcntl|dirent|poll|signal|pthread|spawn|dlfcn|windows|io\.h)"
)


@unittest.skipUnless(sys.platform == "linux", "reads ELF files")
class Exports(Case):
    def visible(self, library, table="--syms"):
        listing = self.execute(["readelf", "--wide", table, BUILD / library]).out
        return set(re.findall(r" GLOBAL +DEFAULT +\d+ (\S+)$", listing, re.M))

    def test_the_header_declares_the_list(self):
        header = re.sub(r"/\*.*?\*/", "", (ROOT / "include" / "jitstack.h").read_text(), flags=re.S)
        self.assertEqual(set(re.findall(r"\b(jst_\w+)\((?!\*)", header)), EXPORTS)

    def test_the_code_defines_the_list(self):
        self.assertEqual(self.visible("libjitstack-internal.a"), EXPORTS)

    def test_the_shared_library_exports_the_list(self):
        self.assertEqual(self.visible("libjitstack.so", "--dyn-syms"), EXPORTS)

    def test_the_static_library_has_no_other_global_name(self):
        listing = self.execute(["nm", "--extern-only", "--defined-only", BUILD / "libjitstack.a"]).out
        self.assertEqual(set(re.findall(r"^\w+ \w (\S+)$", listing, re.M)), EXPORTS)


def types_in(text):
    """{name: (size, {member: place or value})}"""
    lines = map(str.split, text.splitlines())
    return {name: (int(size), dict(word.split("=") for word in words)) for name, size, *words in lines}


@unittest.skipUnless(sys.maxsize > 2**32, "the released layout is that of 64-bit systems")
class Layout(Case):
    def test_programs_built_for_the_last_release_keep_working(self):
        now = types_in(layout())
        released = types_in(Path(__file__).with_name("released_layout.txt").read_text())
        self.assertEqual(now["jst_shift"], released["jst_shift"])
        for name, (size, members) in released.items():
            added = {member: place for member, place in now[name][1].items() if member not in members}
            self.assertEqual(now[name][1], members | added, name)
            for member, place in added.items() if "size" in members else []:
                self.assertGreaterEqual(int(place.split("+")[0]), size, f"{name}.{member} is in padding")


def sources(folder):
    return sorted(path for path in (ROOT / folder).rglob("*") if path.suffix in (".c", ".h"))


def includes(path):
    return re.findall(r'^#include "(.*)"', path.read_text(), re.M)


class Includes(Case):
    def test_each_folder_includes_only_what_the_architecture_allows(self):
        allowed = {}
        for row in re.findall(
            r"^\| (`src/.*) \| .* \|(.*)\|$", (ROOT / "docs/internals/architecture.md").read_text(), re.M
        ):
            for folder in re.findall(r"`src/(\w+)`", row[0]):
                allowed[folder] = {folder, "base", *re.findall(r"\w+", row[1])}
        self.assertEqual(set(allowed), {folder.name for folder in (ROOT / "src").iterdir()})
        for folder, others in allowed.items():
            for path in sources(f"src/{folder}") if "all" not in others else []:
                self.assertLessEqual({name.split("/")[0] for name in includes(path)}, others, path)

    def test_no_files_of_the_middle_include_each_other_in_a_ring(self):
        for folder in "evidence", "trace", "api":
            needs = {}  # a .c file and its header count as one
            for path in sources(f"src/{folder}"):
                others = {Path(name).stem for name in includes(path) if name.startswith(f"{folder}/")}
                needs.setdefault(path.stem, set()).update(others - {path.stem})
            self.assertTrue(any(needs.values()), folder)
            try:
                graphlib.TopologicalSorter(needs).prepare()
            except graphlib.CycleError as error:
                self.fail(f"{folder}: {' <- '.join(error.args[1])}")

    def test_the_program_and_the_examples_include_only_the_public_header(self):
        own = {"jitstack.h", *(path.name for path in sources("cli"))}
        for path in sources("cli") + sources("examples"):
            self.assertLessEqual({name.removeprefix("../") for name in includes(path)}, own, path)

    def test_only_platform_folders_include_platform_headers(self):
        for path in sources("src") + sources("cli") + sources("include"):
            if path.parent.name not in ("linux", "posix", "static", "windows"):
                self.assertNotRegex(path.read_text(), PLATFORM_HEADER, path)
