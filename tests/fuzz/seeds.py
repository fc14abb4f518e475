"""Writes the fuzz targets' first inputs into FOLDER/TARGET. scripts/fuzz runs it as: seeds.py FOLDER

Most are borrowed from the end-to-end tests: each test is run until it first starts a program, and what the
builders have made by then is kept. So a new kind of event reaches the fuzzers along with its test.
"""

import hashlib
import importlib
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path
from struct import pack
from unittest import mock

import harness
import request_traces
import task_traces
import test_aot_files
import test_elf
import test_image_damage
import test_nettrace
import waiting_traces
from bundle_builder import bundle
from diagsession_builder import compound_file, resource, xpress_huffman
from etl_builder import Etl, compress
from image_builder import Image, read_msf, set_extra_stream, write_msf
from image_harness import NATIVE_SOURCE
from nettrace_builder import Nettrace
from perf_builder import PerfData, jitdump
from tools import DOTNET
from zip_builder import deflate64, without_matches

FOLDER = Path(sys.argv[1]).resolve()
MAX_SIZE, MAX_EVENTS = 32 * 1024, 60
LENDERS = "code_map damage etl events exports image_pdb image_readytorun lines markers merge metrics nettrace"
LENDERS += " elf_symbols inlines perf_data repair thread_clocks trim"
LENDERS += " states_sampled states_schedules states_shutdown states_switches"


def keep(target, data):
    if len(data) <= MAX_SIZE:
        (FOLDER / target).mkdir(parents=True, exist_ok=True)
        (FOLDER / target / hashlib.sha1(data).hexdigest()).write_bytes(data)
    return data


def keeping(builder, target):
    build = builder.__bytes__
    return mock.patch.object(builder, "__bytes__", lambda self: keep(target, build(self)))


def keep_small_etl(trace, build=Etl.__bytes__):
    """A mutation that falls into a buffer's padding is wasted."""
    usual = trace.buffer_size
    trace.buffer_size = max([1024, *(-(-(80 + len(record)) // 1024) * 1024 for _, _, record in trace.events)])
    keep("etl", build(trace))
    trace.buffer_size = usual
    return build(trace)


def stopping_long_traces(builder, name):
    """Ends a test once its trace has many events: that takes long to build, and slows a fuzzer down."""
    add = getattr(builder, name)

    def counted(trace, *arguments, **options):
        trace.events_added = getattr(trace, "events_added", 0) + 1
        if trace.events_added > MAX_EVENTS:
            bytes(trace)
            raise unittest.SkipTest
        add(trace, *arguments, **options)

    return mock.patch.object(builder, name, counted)


def borrow_from_tests():
    def stop(case, command, *_, **__):
        for word in command:
            case.save(word)
        raise unittest.SkipTest

    with (
        mock.patch.object(Etl, "__bytes__", keep_small_etl),
        keeping(Nettrace, "eventpipe"),
        keeping(Image, "image"),
        keeping(PerfData, "perf"),
        stopping_long_traces(Etl, "add"),
        stopping_long_traces(Nettrace, "event"),
        mock.patch.object(harness.Case, "execute", stop),
        mock.patch.object(subprocess, "Popen", side_effect=unittest.SkipTest),
    ):
        for name in LENDERS.split():
            tests = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(f"test_{name}"))
            tests.run(unittest.TestResult())


def keep_streams(streams):
    keep("pdb", write_msf(streams))


def native_files(case):
    for machine, flags in (("x64", ["-g", "-gcodeview"]), ("x86", []), ("arm64", [])):
        dll = case.link(NATIVE_SOURCE, machine, *flags)
        keep("image", dll.read_bytes())
        streams = read_msf(dll.with_suffix(".pdb").read_bytes())
        streams[2] = streams[4] = b""  # types, which are never read
        keep_streams(streams)
        set_extra_stream(streams, 10, streams[int.from_bytes(streams[3][-12:-10], "little")])
        set_extra_stream(
            streams, 4, b"".join(pack("<II", 0x1000 + 16 * i, 0x1200 - 16 * i) for i in range(32))
        )
        keep_streams(streams)


def managed_files(case):
    keep("pdb", case.managed_program("portable").with_suffix(".pdb").read_bytes())
    keep("image", case.managed_program("embedded").read_bytes())
    if "JITSTACK_WINDOWS_DOTNET" in os.environ and shutil.which("wine"):
        keep_streams(read_msf(case.managed_program("full").with_suffix(".pdb").read_bytes()))


def readytorun_files(case):
    for machine in ("x64", "x86", "arm64"):
        image = keep("image", case.small_image(machine))
    keep_streams(read_msf(case.write("pdb", image).read_bytes()))
    keep("text", b"m" + case.write("r2rmap", image).read_bytes())
    for data in (*case.small_composite().values(), *case.small_bundles()):
        keep("image", data)


def unwinding_inputs():
    """A function with a frame, alone and in a library whose .eh_frame has it."""
    code = bytes.fromhex("55 53 4883ec18 488d6c2420 e800000000 7402 ffe0 c5f877 4883c418 5b 5d c3")
    keep("unwind", code)
    common = pack("<IB3s", 0, 1, b"zR") + bytes.fromhex("01 78 10 01 1b 0c0708 9001")
    steps = bytes.fromhex(
        "00 41 0e10 8602 0a 44 0d06 42 0b 41 0f0b 7708 8000 3f1a 3b2a 3324 22 41 1003 027710"
    )
    frames = pack("<I", len(common)) + common
    entry = 0x214 + len(frames)
    frames += pack("<IIiI", 12 + len(steps), len(frames) + 4, 0x100 - entry - 8, len(code)) + steps
    index = pack("<4BiIii", 1, 0x1B, 3, 0x3B, 16, 1, -0x100, entry - 0x200)
    header = b"\x7fELF\2\1\1" + pack("<9xHHI3QI6H", 3, 62, 1, 0, 64, 0, 0, 64, 56, 2, 64, 0, 0)
    header += pack("<II6Q", 1, 5, 0, 0, 0, 0x214 + len(frames), 0x214 + len(frames), 0)
    header += pack("<II6Q", 0x6474E550, 4, 0x200, 0x200, 0, len(index), len(index), 0)
    keep("unwind", header.ljust(0x100, b"\0") + code.ljust(0x100, b"\0") + index + frames)


def small_inputs():
    keep_small_etl(waiting_traces.switched())
    keep("eventpipe", bytes(waiting_traces.sampled()))
    keep("eventpipe", bytes(task_traces.checkout()))
    keep("eventpipe", bundle(waiting_traces.sampled(), task_traces.checkout(), Nettrace(pid=7)))
    keep_small_etl(task_traces.checkout("etl").trace)
    keep("eventpipe", bytes(request_traces.orders()))
    keep("eventpipe", bytes(request_traces.orders_by_tasks()))
    keep_small_etl(request_traces.orders("etl").trace)
    keep("perf", jitdump([(1, 0x10000, 16, "Main"), (2, 0x10010, 0, "")]))
    keep("eventpipe", bytes(waiting_traces.sampled(has_clocks=True)))
    for steps in ([b"abc", (3, 3), (1000, 1)], [bytes(range(256)), (60000, 256), (258, 50000)]):
        keep("deflate64", deflate64(steps)[0])
    keep("deflate64", without_matches(b"some text, of which there is enough for a code of its own" * 9))
    noisy = bytes(range(256)) * 15 + bytes(3000)
    keep("diagsession", compound_file([resource(noisy), noisy]))
    keep("diagsession", xpress_huffman(noisy))
    for content in (b"a" * 400, b"abcdefghij" * 9 + bytes(range(200)) * 2):
        keep("lz77", compress(content))
    keep("lz77", pack("<IBHBBHI", 1 << 30, 7, 7, 15, 255, 0, 66000))
    trace = Nettrace()
    trace.sample(1, 0x20010, 0x10010)
    for text in (
        b"rDOTNET_IPC_V1\0" + pack("<HBBHQ", 28, 255, 0, 0, 7),
        b"rDOTNET_IPC_V1\0" + pack("<HBBHI", 24, 255, 255, 0, 0x80131385),
        b"rADVR_V1\0" + bytes(26),
        b"p" + test_nettrace.PerfMaps.MAP.encode() + b"\0" + bytes(trace),
        b"i# ours\nmethod Program.Work\n0 -\n0xa 0\nIL_001e 4  # moved\n\nmethod Work\nrejit 2\n0 0\n",
        b"i" + "method Work\r\n0 1\r\n".encode("utf-16"),
        b'cMine:0xff:Verbose:a="b;c";d=e,Microsoft-Windows-DotNETRuntime:8:4,Other',
        b"cMine\ngc+exception\nwarning\ncpu-sampling,gc-verbose",
        b"sclr:Method/LoadVerbose",
        b"se13c0d23-ccbc-4e12-931b-d9cc2eee27e4:143",
        b"sMine\nDone\nName:a,Count:2",
        b"ycache*cache;srv*store*https://example.invalid/symbols;symsrv*symsrv.dll*more;folder",
        rb'l{"a": [{}, 1, null], "documents": {"C:\\src\\*": "https://example.invalid/\ud83d\ude00\/*"}}',
        b"d?Allocate@Heap@@QEAAPEAX_K@Z",
        b"d_Sleep@4",
        b"xUnhandled exception. A.B (5): c\r\n ---> D: e\n   at F.G()\n   --- End of inner\n   at H.I()\n",
        b"xProcess terminated.\nAssertion failed.\nx\n   at A.B()\nFatal error. System.C: d\nOut of memory.",
        b"xStack overflow.\nRepeated 9 times:\n--------------------------------\n   at A.B()\n",
        b"nA!N.T`1+<>c__DisplayClass1_0+<<Load>b__0>d[System.__Canon].MoveNext() [a.cs:7]",
        b"nA!N.T.System.IFace<T>.get_Item(class N.L`1<!!0[]>&,fnptr void(int32*),pMT: 0x7f)",
        b"d[COLD] Cart.Add$#Shop#6000001",
    ):
        keep("text", text)


def elf_inputs():
    for bits in (32, 64):
        keep("elf", bytes(test_elf.library(bits=bits)))
    for file in (
        test_elf.stripped(),
        test_elf.debug_file(),
        test_elf.with_plt(),
        *test_aot_files.examples(),
        test_elf.with_mini_debug_info(),
    ):
        keep("elf", bytes(file))
    keep("elf", test_elf.KALLSYMS.encode())
    for name in test_elf.NAMES:
        keep("elf", name.encode())


borrow_from_tests()
elf_inputs()
small_inputs()
unwinding_inputs()
compiling = test_image_damage.Damage()
compiling.setUp()
readytorun_files(compiling)
native_files(compiling)
if DOTNET.exists():
    managed_files(compiling)
else:
    print("warning: no portable PDB is among the seeds; run make test-tools", file=sys.stderr)
compiling.doCleanups()
