"""Runs the image_dump driver, and finds the runtimes whose DLLs the image tests read."""

import shutil
import unittest
from bisect import bisect_right
from collections import namedtuple
from pathlib import Path

from harness import JITSTACK, Case
from tools import find_runtime

DRIVER = Path(JITSTACK).with_name("image_dump")
CORELIB = "System.Private.CoreLib.dll"

Method = namedtuple("Method", "rva size cold_rva cold_size token is_instance is_shared names")
IlMap = namedtuple("IlMap", "token size image entries")
Symbol = namedtuple("Symbol", "rva size is_shared name")


def needs_tools(*tools):
    return unittest.skipUnless(all(map(shutil.which, tools)), f"needs {', '.join(tools)} on PATH")


def dotnet_root(major):
    """The folder of the dotnet program that has this runtime. Skips the test if there is none."""
    if root := find_runtime(major):
        return root
    raise unittest.SkipTest(f"no .NET runtime {major}; run make test-tools")


def runtime_files(major):
    """{file name: path} for a runtime, with ASP.NET Core and the compilers if they are installed."""
    root = dotnet_root(major)
    paths = [*root.glob(f"sdk/{major}.*/Roslyn/bincore/*.dll"), *root.glob(f"shared/*/{major}.*/*.dll")]
    return {path.name: path for path in sorted(paths)}


def hex_lines(numbers):
    return "".join(f"{number:x}\n" for number in numbers).encode()


def covering(ranges, rva):
    """The one of some sorted methods or symbols that holds the RVA, or None."""
    before = bisect_right(ranges, (rva + 1,))
    return ranges[before - 1] if before and rva < ranges[before - 1].rva + ranges[before - 1].size else None


class ImageCase(Case):
    def dump(self, command, *files, kind=None, settings=None, **options):
        done = self.execute(
            [DRIVER, command, *files], env={**self.environment, **(settings or {})}, **options
        )
        lines = [line.split("\t") for line in done.out.splitlines()]
        return [line[1:] for line in lines if line[0] == kind] if kind else lines

    def refusal(self, command, file, settings=None):
        return self.execute(
            [DRIVER, command, file], status=1, env={**self.environment, **(settings or {})}
        ).err

    def methods(self, file):
        return [
            Method(*(int(n, 16) for n in line[:7]), tuple(line[7:]))
            for line in self.dump("methods", file, kind="method")
        ]

    def symbols(self, file, **settings):
        lines = self.dump("symbols", file, kind="symbol", settings=settings)
        return [Symbol(*(int(n, 16) for n in line[:3]), line[3]) for line in lines]

    def il_maps(self, file):
        """An entry is (native offset, IL offset, whether it marks a call)."""
        return [
            IlMap(
                int(token, 16),
                int(size, 16),
                image,
                [(int(a, 16), int(b), c == "1") for a, b, c in map(str.split, entries)],
            )
            for token, size, image, *entries in self.dump("ilmaps", file, kind="map")
        ]

    def write(self, command, file):
        path = self.folder / f"written.{command}"
        with path.open("wb") as out:
            self.execute([DRIVER, command, file], stdout=out)
        return path

    def return_addresses(self, file, rvas):
        return {int(rva, 16) for (rva,) in self.dump("returns", file, kind="return", input=hex_lines(rvas))}

    def place(self, files, addresses):
        """{file name: base}. Files that are not ReadyToRun images are passed over."""
        lines = self.dump("place", *files, kind="placed", input=hex_lines(sorted(addresses)), status=(0, 1))
        return {Path(path).name: int(base, 16) for path, base in lines}

    def anchors(self, file, queries):
        """{start: base} for queries of (start, token, size, names)."""
        text = "".join("\t".join([*(f"{n:x}" for n in query[:3]), *query[3]]) + "\n" for query in queries)
        return {
            int(a, 16): int(b, 16) for a, b in self.dump("anchor", file, kind="base", input=text.encode())
        }

    def link(self, source, machine, *flags):
        """Builds a Windows DLL from C++, with its PDB beside it."""
        target = {"x64": "x86_64", "x86": "i686", "arm64": "aarch64"}[machine]
        dll = self.folder / f"{machine}{len(flags)}.dll"
        compiler = [
            "clang",
            f"--target={target}-pc-windows-msvc",
            "-O1",
            "-fno-rtti",
            "-funwind-tables",
            *flags,
        ]
        self.execute(
            [*compiler, "-c", self.save(source.encode(), "native.cpp"), "-o", dll.with_suffix(".obj")]
        )
        self.execute(
            [
                "lld-link",
                "-dll",
                "-noentry",
                "-nodefaultlib",
                "-debug",
                f"-out:{dll}",
                dll.with_suffix(".obj"),
            ]
        )
        return dll


NATIVE_SOURCE = """
#define EXPORT __declspec(dllexport)
#define KEEP __attribute__((noinline))
volatile int sink;
struct Shape { virtual int area(int); virtual int edge(int); };
namespace store {
struct Heap { KEEP Heap(); KEEP ~Heap(); KEEP int grow(int); };
Heap::Heap() { sink = 1; }
Heap::~Heap() { sink = 2; }
int Heap::grow(int n) { for (int i = 0; i < n; i++) sink += i; return sink; }
}
static KEEP int hidden(int n) { store::Heap heap; return heap.grow(n) * 3 + heap.grow(sink); }
extern "C" {
int (*volatile hook)(int);
int (*table[64])(int);
EXPORT int exported_data = 7;
EXPORT KEEP int outer(int n) { return hidden(n) + hook(n) + table[n](1) + 1; }
EXPORT KEEP int leaf(int n) { return n * sink + 5; }
KEEP int __stdcall unexported(int n) { return outer(n) - outer(n + 1); }
EXPORT KEEP int dispatch(Shape *shape, int (**slots)(int), int n)
{
    volatile char room[600];
    room[n] = 1;
    if (shape->area(n) > 2)
        return shape->edge(n) + slots[100](n) + room[3];
    return slots[n](2) + unexported(n) + leaf(n);
}
}
"""
