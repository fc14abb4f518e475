"""Single-file programs and composite images, as small built files."""

import zlib
from struct import pack

from clr import APP, RUNDOWN, RUNTIME, Method, utf16
from image_builder import CODE, GUID, IMAGE_SIZE, LINUX, Image
from nettrace_builder import Nettrace
from perf_builder import PerfData
from shipping_builder import Bundle, Composite
from symbol_cases import BASE, OTHER_GUID, TIMESTAMP, SymbolCase

CALLS = b"\x90" * 13 + b"\xff\xd0" + b"\x90" * 49  # 15 is a return address
METHODS = [f"Step{i}" for i in range(12)]
ORDER_GUID = bytes(16 * [9])


def library(guid=GUID, first_size=64):
    """Its methods differ in size, so that only one base fits their calls."""
    image = Image(mark=LINUX)
    sizes = [first_size, *range(80, 1000, 16)]
    image.starts = [
        image.rva(image.method(name, CALLS.ljust(size, b"\x90"))) for name, size in zip(METHODS, sizes)
    ]
    image.sizes = sizes
    image.symbol_file("/build/Cart.pdb", guid)
    return image


def start_runtime(trace, path):
    payload = pack("<6H13x", 0, 2, 10, 0, 0, 0) + utf16("") + bytes(16) + utf16(path)
    trace.clr(0, RUNTIME, 187, 0, payload)


def killed_trace(base, path="/nowhere/Cart.dll", runtime="/nowhere/libcoreclr.so"):
    """One stack through all the methods, none of which an event names."""
    trace = Nettrace()
    start_runtime(trace, runtime)
    if path:
        trace.module(1, path=path, pdb=(GUID, "/build/Cart.pdb"))
    trace.sample(5, *(base + start + 15 for start in library().starts))
    return trace


def note_image(trace, base, path):
    trace.event(0, "Jitstack", 2, payload=pack("<QII16x", base, IMAGE_SIZE, TIMESTAMP) + utf16(path))


NAMED = {";".join(reversed(METHODS)): 1}
UNNAMED = {";".join(["?!?"] * len(METHODS)): 1}


class Manifests(SymbolCase):
    FILES = {"App.dll": bytes(range(256)) * 9, "de/Äpp.resources.dll": b"x", "empty.json": b""}

    def test_every_host_and_version(self):
        cases = [("linux", 6, True), ("linux", 6, False), ("windows", 2, False), ("macos", 1, False)]
        for system, version, compressed in cases:
            with self.subTest(system=system, version=version, compressed=compressed):
                self.assertEqual(
                    self.dump("bundle", Bundle(self.FILES, compressed, system, version), kind="entry"),
                    [
                        [name, str(int(compressed)), f"{len(data):x}", f"{zlib.crc32(data):x}"]
                        for name, data in self.FILES.items()
                    ],
                )

    def test_other_files_hold_nothing(self):
        plain_host = bytearray(bytes(Bundle(self.FILES)))
        plain_host[512:520] = bytes(8)
        for other in (bytes(plain_host), library(), b"", b"#!/bin/sh\n" * 9):
            self.assertEqual(self.dump("bundle", other, kind="entry"), [])

    def test_damage_and_limits_are_refused_by_name(self):
        whole = bytes(Bundle({"A.dll": bytes(20000)}, compressed=True))
        entry = len(whole) - 31
        header = entry - 55

        def changed(at, content):
            return whole[:at] + content + whole[at + len(content) :]

        again = changed(header + 8, pack("<I", 3))[:entry] + 3 * (pack("<3Q", 0, 20000, 0) + b"\1\1A")
        for data, cause in (
            (whole[:-1], "list of files is damaged or cut off"),
            (whole[:0x8000], "cut off"),
            (changed(header, pack("<I", 7)), "format is 7.0"),
            (changed(header + 8, pack("<I", 100_001)), "more than 100,000 files"),
            (changed(entry, pack("<Q", 2**64 - 8)), "list of files is damaged"),
            (changed(entry + 8, pack("<Q", 19999)), "compressed data is damaged"),
            (changed(entry + 8, pack("<Q", 2**32 + 20000)), "larger than 1 GiB"),
            (again, "list of files is damaged"),
        ):
            self.assertIn(cause, self.refusal("bundle", data))


class SingleFile(SymbolCase):
    def program(self, name="app/Shop", guid=GUID, **options):
        self.put(name, Bundle({"Other.json": bytes(100), "Cart.dll": library(guid)}, start=0x8240, **options))
        return self.folder / name

    IN_PLACE = BASE + 0x2C0  # where that program has Cart.dll in its page

    def test_it_is_found_in_a_folder_as_a_file_and_where_it_ran(self):
        program = self.program()
        for symbols in (program, self.folder):
            self.assertEqual(self.stacks(killed_trace(self.IN_PLACE), "--symbols", symbols), NAMED)
        self.assertEqual(self.stacks(killed_trace(self.IN_PLACE, None), "--symbols", program), NAMED)
        trace = killed_trace(self.IN_PLACE, str(program.with_name("Cart.dll")))
        self.assertEqual(self.stacks(trace), NAMED)
        self.assertEqual(self.modules(trace)["Cart"]["symbols_note"], f"{program}/Cart.dll")

    def test_a_dll_is_not_tried_where_every_load_was_seen_and_it_had_none(self):
        trace = killed_trace(self.IN_PLACE, None)
        trace.module(1, path="/nowhere/System.Private.CoreLib.dll", pdb=(OTHER_GUID, "Core.pdb"))
        self.assertEqual(self.stacks(trace, "--symbols", self.program()), UNNAMED)

    def test_a_compressed_dll_is_aligned_as_usual(self):
        self.assertEqual(self.stacks(killed_trace(BASE), "--symbols", self.program(compressed=True)), NAMED)

    def test_a_noted_address_is_exact(self):
        trace = killed_trace(self.IN_PLACE, None)
        note_image(trace, self.IN_PLACE, str(self.program().with_name("Cart.dll")))
        self.assertEqual(self.stacks(trace), NAMED)
        self.assertEqual(self.info(trace)["grades"]["exact"], len(METHODS))

    def test_a_loose_copy_is_placed_off_alignment_only_for_a_single_file_process(self):
        folder = self.put("loose/Cart.dll", library())
        for runtime, expected in (("/srv/Shop", NAMED), ("/srv/libcoreclr.so", UNNAMED)):
            self.assertEqual(
                self.stacks(killed_trace(self.IN_PLACE, runtime=runtime), "--symbols", folder), expected
            )

    def test_methods_of_a_rundown_place_a_loose_copy_but_no_other_compilation(self):
        image, trace = library(), killed_trace(self.IN_PLACE, None, "/srv/Shop")
        methods = [
            Method(METHODS[i], self.IN_PLACE + image.starts[i], image.sizes[i], flags=0) for i in range(3)
        ]
        for row, method in enumerate(methods, 1):
            method.token = 0x06000000 + row
        trace.rundown(9, methods, finished=False)
        trace.module(9, RUNDOWN, 154, path="/srv/Cart.dll", pdb=(GUID, "/build/Cart.pdb"))
        same, other = self.put("same/Cart.dll", image), self.put("other/Cart.dll", library(first_size=128))
        self.assertEqual(self.info(trace, "--symbols", same)["grades"]["exact"], len(METHODS))
        info = self.info(trace, "--symbols", other)
        self.assertEqual(info["grades"]["unnamed"], len(METHODS) - 3)
        self.assertIn("precompiled differently", str(info["warnings"]))

    def test_another_build_and_a_damaged_program_name_nothing_and_say_so(self):
        trace = killed_trace(self.IN_PLACE)
        rebuilt = self.program(guid=OTHER_GUID)
        cut = self.put("cut/Shop", self.program("whole/Shop").read_bytes()[:-3])
        for symbols, warning in (
            (rebuilt, "Shop/Cart.dll is not used"),
            (cut, "its list of files is damaged"),
        ):
            self.assertEqual(self.stacks(trace, "--symbols", symbols), UNNAMED)
            self.assertIn(warning, str(self.info(trace, "--symbols", symbols)["warnings"]))

    def test_a_mapping_that_perf_recorded(self):
        program = self.program()
        text = self.IN_PLACE - BASE + 0x8000 + 512
        end = text + len(library().code)
        for offset, expected in ((0x8000, NAMED), (0x7000, {";".join(["Shop!?"] * len(METHODS)): 1})):
            start = self.IN_PLACE + CODE - (text - 0x8000)
            trace = PerfData()
            trace.map(0, 0x5500_0000_0000, 0x1000, "/srv/Shop", offset=0x1000)
            trace.map(0, start, -(-end // 4096) * 4096 - 0x8000, "/srv/Shop", offset=offset)
            trace.sample(5, *(self.IN_PLACE + rva + 15 for rva in library().starts))
            self.assertEqual(self.stacks(trace, "--symbols", program), expected)

    def test_symbols_makes_maps_of_the_dlls_inside(self):
        self.jitstack("symbols", self.program(compressed=True), "-o", self.folder / "store")
        self.assertEqual(self.stacks(killed_trace(BASE), "--symbols", self.folder / "store"), NAMED)


def composite(order_mvid=ORDER_GUID, **options):
    built = Composite(**options)
    for i, (assembly, mvid) in enumerate((("Cart", GUID), ("Order", order_mvid))):
        built.add(assembly, METHODS[6 * i : 6 * i + 6], mvid, CALLS)
    return built


class Composites(SymbolCase):
    FRAMES = [f"{owner}!Shop.{owner}.{name}()" for name, owner in zip(METHODS, 6 * ["Cart"] + 6 * ["Order"])]

    def publish(self, files, folder="app"):
        return [self.put(f"{folder}/{name}", content) for name, content in files.items()][0]

    def trace(self, has_modules=True):
        trace = Nettrace()
        start_runtime(trace, "/srv/libcoreclr.so")
        for i, (name, guid) in enumerate((("Cart", GUID), ("Order", ORDER_GUID)) if has_modules else ()):
            trace.module(1, module=APP + 16 * i, path=f"/srv/{name}.dll", pdb=(guid, f"/build/{name}.pdb"))
        trace.sample(5, *(BASE + start + 15 for start in composite().starts.values()))
        return trace

    def frames(self, *words):
        ((stack, _),) = self.folded(*words).items()
        return list(reversed(stack[2:]))

    def test_each_method_is_named_from_its_own_assembly(self):
        for i, options in enumerate(({}, {"version": 5})):
            folder = self.publish(composite(**options).files(), f"app{i}")
            for has_modules in (True, False):
                with self.subTest(options=options, has_modules=has_modules):
                    self.assertEqual(self.frames(self.trace(has_modules), "--symbols", folder), self.FRAMES)

    def test_inside_a_single_file_program(self):
        folder = self.put("app/Shop", Bundle(composite().files(), compressed=True))
        self.assertEqual(self.frames(self.trace(), "--symbols", folder), self.FRAMES)

    def test_a_component_is_found_in_another_folder_but_never_in_another_build(self):
        files = composite().files()
        right = self.put("elsewhere/Order.dll", files["Order.dll"])
        folder = self.publish({**files, "Order.dll": composite(OTHER_GUID).files()["Order.dll"]})
        trace = self.trace(has_modules=False)
        self.assertEqual(self.frames(trace, "--symbols", folder), self.FRAMES[:6] + 6 * ["App.r2r!?"])
        self.assertEqual(self.frames(trace, "--symbols", folder, "--symbols", right), self.FRAMES)

    def test_an_image_of_another_build_of_one_module_is_not_used(self):
        folder = self.publish(composite(OTHER_GUID).files())
        noted = self.trace()
        note_image(noted, BASE, "/srv/App.r2r.dll")
        self.assertEqual(self.frames(self.trace(), "--symbols", folder), 12 * ["?!?"])
        self.assertEqual(self.frames(noted, "--symbols", folder), 12 * ["App.r2r!?"])

    def test_a_missing_image_is_named(self):
        folder = self.publish(composite().components)
        (warning,) = [
            text for text in self.info(self.trace(), "--symbols", folder)["warnings"] if "r2r" in text
        ]
        self.assertIn("composite image App.r2r.dll", warning)
        self.assertIn(
            "its code is in the composite image App.r2r.dll", self.refusal("methods", folder / "Cart.dll")
        )

    def test_damage_and_limits_are_refused_by_name(self):
        headers = composite().headers
        for section, content, cause in (
            (115, bytes(16 * 4001), "more than 4,000 assemblies"),
            (115, headers * 2, "table of assemblies is damaged"),
            (118, bytes(16), "table of assemblies is damaged"),
            (115, headers[:16] + bytes(16), "table of methods of one of its assemblies is damaged"),
        ):
            image = composite().files()["App.r2r.dll"]
            image.sections[section] = content
            self.assertIn(cause, self.refusal("methods", image))
