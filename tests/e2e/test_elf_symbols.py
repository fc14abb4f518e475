"""Native frames of Linux traces: finding their files, and what is said of those that are missing."""

import json
import re
import shutil
import unittest
import zipfile
from pathlib import Path

from clr import Method
from elf_builder import BUILD_ID, CODE_OFFSET
from harness import driver
from nettrace_builder import Nettrace
from symbol_cases import SymbolCase, cart_etl
from test_elf import HIDDEN, debug_file, library, stripped
from test_symbol_servers import ServerCase

START = 0x7F00_1234_5000
ID = BUILD_ID.hex()
OTHER_ID = bytes(20 * [7])
FILE_KEY, DEBUG_KEY = f"/libzip.so/elf-buildid-{ID}/libzip.so", f"/_.debug/elf-buildid-sym-{ID}/_.debug"
NAMED, EXPORTED = {f"deflate;{HIDDEN}": 1}, {"deflate;libzip.so!?": 1}
UNNAMED = {"libzip.so!?;libzip.so!?": 1}


def linux_process():
    trace = Nettrace(version=6, pid=7)
    trace.universal(1, 0, 7, "app", "")
    return trace


def zip_trace(path="/opt/gone/libzip.so", build_id=BUILD_ID, size=0x1000):
    trace = linux_process()
    if build_id:
        trace.universal(1, 5, 9, json.dumps({"type": "ELF", "build_id": build_id.hex()}), "")
    trace.universal(1, 3, 1, START, START + size - 1, 0, str(path), 9 if build_id else 0)
    trace.cpu(2, START + CODE_OFFSET + 0x30, START + CODE_OFFSET + 0x30)  # the second is a return address
    return trace


class Files(SymbolCase):
    def state(self, *words):
        return self.modules(*words)["libzip.so"]["symbols"]

    def test_the_file_at_the_recorded_path(self):
        trace = zip_trace(self.put("app/libzip.so", library()) / "libzip.so")
        self.assertEqual((self.stacks(trace), self.state(trace)), (NAMED, "image"))
        self.assertEqual(self.stacks(trace, "--no-symbols"), UNNAMED)

    def test_another_build_there_is_not_used_and_is_no_news(self):
        trace = zip_trace(self.put("app/libzip.so", library(build_id=OTHER_ID)) / "libzip.so")
        self.assertEqual((self.stacks(trace), self.state(trace)), (UNNAMED, "mismatch"))
        self.assertEqual(self.jitstack("report", trace).err, "")

    def test_another_build_that_is_given_is_a_warning(self):
        for name, file in (("libzip.so", library), ("libzip.so.dbg", debug_file)):
            words = zip_trace(), "--symbols", self.put(f"{len(name)}/{name}", file(build_id=OTHER_ID))
            self.assertEqual(self.stacks(*words), UNNAMED)
            self.assertIn(f"{name} is not used", self.jitstack("report", *words).err)

    def test_the_right_build_among_others(self):
        self.put("s/1/libzip.so", library(build_id=OTHER_ID))
        words = zip_trace(), "--symbols", self.put("s/2/libzip.so", stripped())
        self.assertEqual((self.stacks(*words), self.state(*words)), (EXPORTED, "exports"))
        self.assertEqual(self.jitstack("report", *words).err, "")

    def test_without_a_build_id_no_file_is_used(self):
        trace = zip_trace(self.put("app/libzip.so", library(build_id=None)) / "libzip.so", build_id=None)
        self.assertEqual((self.stacks(trace), self.state(trace)), (UNNAMED, "no_identity"))

    def test_the_places_of_a_debug_file(self):
        names = ["libzip.so.dbg", "deep/libzip.so.debug", DEBUG_KEY[1:], f"{ID}/debuginfo"]
        for i, name in enumerate([*names, f"usr/lib/debug/.build-id/a0/{ID[2:]}.debug"]):
            words = zip_trace(), "--symbols", self.put(f"{i}/{name}", debug_file())
            self.assertEqual((self.stacks(*words), self.state(*words)), (NAMED, "debug_file"), name)

    def test_a_file_that_is_given_can_have_any_name(self):
        self.assertEqual(self.stacks(zip_trace(), "--symbols", self.put("any", debug_file())), NAMED)

    def test_a_debug_link_beside_the_recorded_path(self):
        self.put("app/zip-1.2.dbg", debug_file())
        folder = self.put("app/libzip.so", stripped().link_to("zip-1.2.dbg", 0))
        self.assertEqual(self.stacks(zip_trace(folder / "libzip.so")), NAMED)

    def test_a_debug_file_alone_does_not_guess_which_part_was_mapped(self):
        words = zip_trace(size=0x2000), "--symbols", self.put("s/libzip.so.dbg", debug_file())
        self.assertEqual((self.stacks(*words), self.state(*words)), (UNNAMED, "unusable"))
        self.put("s/libzip.so", stripped())
        self.assertEqual(self.stacks(*words), NAMED)

    def test_a_cut_debug_file_is_a_warning(self):
        whole = bytes(debug_file())
        words = zip_trace(), "--symbols", self.put("s/libzip.so.dbg", whole[:70])
        self.assertIn("libzip.so.dbg: it is cut off", self.jitstack("report", *words).err)

    def test_a_program_that_was_deleted(self):
        words = zip_trace("/opt/gone/zip (deleted)"), "--symbols", self.put("s/zip", library())
        self.assertEqual(self.stacks(*words), NAMED)

    def test_an_installed_runtime(self):
        root = self.put("dotnet/shared/Microsoft.NETCore.App/10.0.0/libzip.so", library())
        self.environment["JITSTACK_DOTNET_ROOT"] = str(root)
        self.assertEqual(self.stacks(zip_trace()), NAMED)

    def test_the_archive_of_the_trace(self):
        with zipfile.ZipFile(self.folder / "all.zip", "w") as archive:
            archive.writestr("app.nettrace", bytes(zip_trace()))
            archive.writestr("lib/libzip.so", bytes(library()))
        self.assertEqual(self.stacks(self.folder / "all.zip"), NAMED)

    def test_two_builds_at_one_path(self):
        trace = zip_trace()
        trace.universal(3, 5, 10, json.dumps({"build_id": OTHER_ID.hex()}), "")
        trace.universal(3, 3, 2, START, START + 0xFFF, 0, "/opt/gone/libzip.so", 10)
        trace.cpu(4, START + CODE_OFFSET + 0x30)
        stacks = self.stacks(trace, "--symbols", self.put("s/libzip.so", library()))
        self.assertEqual(stacks, {**NAMED, "libzip.so!?": 1})

    def test_rewritten_traces_keep_the_build_id(self):
        trace, folder = zip_trace(), self.put("s/libzip.so", library())
        for command, *words in (["trim", "--from", "1ms"], ["repair", "--symbols", folder]):
            out = self.folder / f"{command}.nettrace"
            self.jitstack(command, trace, "-o", out, *words)
            self.assertEqual(self.stacks(out, "--symbols", folder), NAMED)

    def test_each_allocation_can_fail(self):
        self.put("s/libzip.so", stripped())
        words = [self.folder / "out.nettrace", self.put("s/libzip.so.dbg", debug_file()), zip_trace()]
        self.assertRegex(self.execute([driver("failing_allocations"), *words]).out, r"^\d+ runs\n$")

    @unittest.skipUnless(
        all(map(shutil.which, ("cc", "objcopy", "readelf", "nm"))), "needs a compiler and binutils"
    )
    def test_a_real_debug_file_without_its_library(self):
        source = b"char pad[9000] = {1}; static int hidden(int n) { return n * n; } void *use = hidden;"
        whole, debug = self.folder / "whole", self.folder / "debug"
        for layout in ("separate-code", "noseparate-code"):
            flags = ["-shared", "-fPIC", f"-Wl,--build-id=0x{ID},-z,{layout},-z,max-page-size=4096"]
            self.execute(["cc", *flags, "-o", whole, "-xc", "-"], input=source)
            self.execute(["objcopy", "--only-keep-debug", whole, debug])
            segment = re.search(
                r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", self.execute(["readelf", "-lW", whole]).out
            )
            offset, address, size = (int(field, 16) for field in segment.groups())
            hidden = int(re.search(r"(\w+) t hidden", self.execute(["nm", whole]).out)[1], 16)
            trace = linux_process()
            trace.universal(1, 5, 9, json.dumps({"build_id": ID}), "")
            trace.universal(
                1, 3, 1, START + address, START + address + size - 1 | 0xFFF, offset, "/gone/a.so", 9
            )
            trace.cpu(2, START + hidden)
            self.assertEqual(self.stacks(trace, "--symbols", debug), {"hidden": 1})


class Kernel(SymbolCase):
    TEXT = 0xFFFF_FFFF_9A00_0000

    def trace(self, build_id, distance):
        """As perf maps the kernel, here of a boot that had it at another address."""
        trace = linux_process()
        trace.universal(1, 5, 9, json.dumps({"build_id": build_id.hex()}), "")
        trace.universal(1, 3, 1, self.TEXT, self.TEXT + 0x3FF_FFFF, self.TEXT, "kernel", 9)
        trace.cpu(2, self.TEXT + distance)
        return trace

    def test_from_vmlinux(self):
        folder = self.put("s/vmlinux", library())
        self.assertEqual(self.stacks(self.trace(BUILD_ID, 0x30), "--symbols", folder), {HIDDEN: 1})

    def test_from_the_running_kernel_only_if_it_is_the_same(self):
        try:
            notes, text = Path("/sys/kernel/notes").read_bytes(), Path("/proc/kallsyms").read_text()
        except OSError as error:
            self.skipTest(str(error))
        found = re.search(rb"\x14\0\0\0\x03\0\0\0GNU\0(.{20})", notes, re.DOTALL)
        places = {name: int(at, 16) for at, name in re.findall(r"(?m)^(\w{16}) T (_text|schedule)$", text)}
        if not found or not places.get("_text"):
            self.skipTest("the kernel hides its addresses or has no build id")
        distance = places["schedule"] + 1 - places["_text"]
        self.assertEqual(self.stacks(self.trace(found[1], distance)), {"schedule": 1})
        self.assertEqual(self.stacks(self.trace(OTHER_ID, distance)), {"kernel!?": 1})


class Servers(ServerCase):
    def fetch(self, trace=None):
        return self.stacks(trace or zip_trace(), "--symbol-server", self.url)

    def test_a_debug_file_from_a_store_is_cached(self):
        self.serve(DEBUG_KEY, debug_file())
        self.assertEqual([self.fetch(), self.fetch(), self.server.asked], [NAMED, NAMED, [DEBUG_KEY]])
        cache = self.folder / "cache/jitstack/symbols"
        self.assertEqual(self.stacks(zip_trace(), "--symbol-cache", cache), NAMED)

    def test_the_file_itself_is_the_second_choice(self):
        self.serve(FILE_KEY, stripped())
        self.assertEqual(self.fetch(zip_trace("/opt/gone/LibZip.so")), {"deflate;LibZip.so!?": 1})
        self.assertEqual(self.server.asked, [DEBUG_KEY, f"/buildid/{ID}/debuginfo", FILE_KEY])

    def test_a_short_build_id_is_padded_for_a_store_only(self):
        self.serve(f"/buildid/{ID[:16]}/debuginfo", debug_file(build_id=BUILD_ID[:8]))
        self.assertEqual(self.fetch(zip_trace(build_id=BUILD_ID[:8])), NAMED)
        self.assertEqual(self.server.asked[0], f"/_.debug/elf-buildid-sym-{ID[:16]}{'0' * 24}/_.debug")

    def test_debuginfod_is_asked_only_if_the_user_says_so_and_only_for_elf_files(self):
        self.serve(f"/buildid/{ID}/debuginfo", debug_file())
        self.environment["DEBUGINFOD_URLS"] = f"ima:ignore {self.url}/empty  {self.url}/"
        self.assertEqual(self.stacks(zip_trace()), UNNAMED)
        self.stacks(cart_etl(), "--use-symbol-servers")
        self.assertEqual(self.server.asked, [])
        self.assertEqual(self.stacks(zip_trace(), "--use-symbol-servers"), NAMED)
        self.assertEqual(self.server.asked, [f"/empty/buildid/{ID}/debuginfo", f"/buildid/{ID}/debuginfo"])

    def test_another_build_is_neither_used_nor_cached(self):
        self.serve(DEBUG_KEY, debug_file(build_id=OTHER_ID))
        self.assertEqual(self.fetch(), UNNAMED)
        self.assertEqual([path for path in self.folder.glob("cache/**/_.debug") if path.is_file()], [])

    def test_nothing_is_asked_for_a_file_that_has_its_symbols(self):
        trace = zip_trace(self.put("app/libzip.so", library()) / "libzip.so")
        self.assertEqual((self.fetch(trace), self.server.asked), (NAMED, []))


class Wording(SymbolCase):
    def test_advice_is_for_linux(self):
        commands = (["info"], ["report"], ["modules"], ["symbols", "-o", self.folder / "made"])
        info, _, modules, symbols = texts = [self.jitstack(*words, zip_trace()).out for words in commands]
        self.assertNotRegex("".join(texts), "PDB|wpr|Windows")
        self.assertIn("DEBUGINFOD_URLS", info)
        self.assertRegex(modules, f"Build id +Module\n.* not found +{ID}  libzip.so")
        self.assertIn("debug files", symbols)
        self.assertEqual(self.modules(zip_trace())["libzip.so"]["build_id"], ID)

    def test_no_file_is_asked_for_the_memory_of_jit_code(self):
        trace = zip_trace("/memfd:doublemapper (deleted)", build_id=None)
        (module,) = self.modules(trace).values()
        self.assertEqual((module["kind"], module["needs_symbols"]), ("il", False))
        self.assertEqual(list(self.causes(trace)), ["outside_known_ranges"])

    def test_a_mapped_dll_is_precompiled_code(self):
        trace = zip_trace("/opt/gone/Cart.dll", build_id=None)
        self.assertEqual(self.modules(trace)["Cart"]["kind"], "readytorun")
        self.assertEqual(list(self.causes(trace)), ["precompiled_without_image"])

    def users_modules(self, trace, paths):
        for i, path in enumerate(paths, 1):
            trace.universal(1, 3, i, i << 12, (i << 12) + 0xFFF, 0, path, 0)
            trace.universal(1, 4, i, i, i << 12, (i << 12) + 0xFF, f"in{i}")
        trace.cpu(2, *((i << 12) + 8 for i in range(len(paths), 0, -1)))
        (stack,) = self.folded(trace, "--my-code")
        return [frame.split("!")[0] for frame in stack[2:]]

    def test_the_system_and_the_runtime_are_not_the_users_code(self):
        others = ["/usr/lib/libsqlite3.so.0", "/lib64/ld-2.17.so", "/app/libssl.so.3", "/app/libclrgcexp.so"]
        others += ["/memfd:doublemapper (deleted)", "/app/Shop"]
        own = ["/home/me/lib/libmine.so", "/usr/lib/shop/libcart.so.1"]
        trace = linux_process()
        trace.load(1, Method("Main", 0x5000_0000))
        self.assertEqual(self.users_modules(trace, others + own), ["libmine.so", "libcart.so.1"])

    def test_a_program_without_a_jit_is_the_users_code(self):
        self.assertEqual(self.users_modules(linux_process(), ["/lib/libfoo.so", "/app/Shop"]), ["Shop"])
