"""Cut-off and scrambled images and symbol files give an error or an answer, never a crash or a hang."""

import os
import random
import resource
from struct import pack

from harness import IS_LINUX, IS_SANITIZED
from image_builder import Image, read_msf, write_msf
from image_compilers import compile_csharp, needs_windows_sdk
from image_harness import DRIVER, NATIVE_SOURCE, ImageCase, hex_lines, needs_tools, runtime_files
from image_programs import THROWER
from shipping_builder import Bundle, Composite

ROUNDS = int(os.environ.get("JITSTACK_DAMAGE_ROUNDS", "600"))
BATCH = 200
EXTREMES = (0, 1, 0x7F, 0x80, 0xFFFF, 0x10000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFF0, 0xFFFFFFFF)
ADDRESSES = hex_lines(range(0x7F0000001000, 0x7F0000040000, 0x3E7))
QUERIES = "".join(f"{0x6000000 + n:x}\t{n % 2 * 9}\n0\t{0x1000 + 9 * n:x}\t40\n" for n in range(60))
INPUTS = {"anchor": b"7f0000001000\t0\t0\tShop.Cart\tRun0\tvoid  ()\n", "lines": QUERIES.encode()}


def scramble(data, chance):
    data = bytearray(data)
    if len(data) < 8:
        return data
    # Most of a file is code or text, so damage is drawn towards its headers and its last tables.
    for _ in range(chance.choice((1, 2, 8, 40))):
        reach = min(len(data) - 4, chance.choice((64, 1024, len(data), len(data))))
        at = chance.randrange(reach) if chance.random() < 0.7 else len(data) - 5 - chance.randrange(reach)
        if chance.random() < 0.5:
            data[at] ^= 1 << chance.randrange(8)
        else:
            data[at & ~3 : (at & ~3) + 4] = pack("<I", chance.choice((*EXTREMES, chance.getrandbits(12))))
    return data


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))


class Damage(ImageCase):
    def survive(self, commands, damage):
        """Runs the commands on many damaged copies. Running out of 256 MB is a failure too."""
        # AddressSanitizer, which has a limit of its own, and macOS need a vast address space.
        limit = limit_memory if IS_LINUX and not IS_SANITIZED else None
        environment = {**self.environment, "ASAN_OPTIONS": "exitcode=99:max_allocation_size_mb=64"}
        refused = 0
        for first in range(0, ROUNDS, BATCH):
            files = [self.save(damage(random.Random(first + i)), f"damaged{i}") for i in range(BATCH)]
            for command in commands:
                with open(os.devnull, "wb") as nowhere:
                    done = self.execute(
                        [DRIVER, command, *files],
                        status=(0, 1),
                        input=INPUTS.get(command, ADDRESSES),
                        stdout=nowhere,
                        env=environment,
                        preexec_fn=limit,
                    )
                causes = done.err.splitlines()
                self.assertEqual([cause for cause in causes if str(self.folder) not in cause], [])
                refused += len(causes)
        self.assertGreater(refused, 0)
        self.assertLess(refused, ROUNDS * len(commands))

    def check_cuts(self, data, command="symbols"):
        cuts = {*range(0, 700, 7), *range(0, len(data), len(data) // 100), len(data) - 1}
        files = [self.save(data[:size], f"cut{size}") for size in cuts if size < len(data)]
        done = self.execute([DRIVER, command, *files], status=1)
        self.assertNotIn("symbol\t", done.out)
        self.assertEqual(done.err.count("cannot use"), len(files))

    def small_image(self, machine):
        image = Image(machine)
        image.symbol_file("App.ni.pdb")
        for i in range(20):
            image.method(
                f"Run{i}", b"\x90\x90\xff\xd0" * 4, funclets=(8,) * (i % 3), signature=b"\x20\1\x1d\x12\4\x0e"
            )
        image.instance(bytes([0x44, 0x3F, 0, 0x15, 0x12, 4, 2, 0x3E, 0x14, 8, 2, 0, 0, 1, 1, 0x3E]))
        image.sections[120] = pack("<2I", image.function(16), 0)
        return bytes(image)

    def small_composite(self):
        composite = Composite()
        for i in range(3):
            composite.add(f"Part{i}", ["Run", "Walk"], bytes(16 * [i + 1]), b"\x90\x90\xff\xd0" * 4)
        composite.image.instance(bytes([0x44, 0x3F, 3, 0x12, 4, 1, 1, 0x3E]))
        return {name: bytes(image) for name, image in composite.files().items()}

    def small_bundles(self):
        files = self.small_composite()
        hosts = (("linux", True), ("windows", False), ("macos", True))
        return [bytes(Bundle(files, compressed, system, start=640)) for system, compressed in hosts]

    def test_composite_images(self):
        image, component, *_ = (files := self.small_composite()).values()
        for name, content in files.items():
            self.save(content, name)
        self.check_cuts(image)
        self.survive(("r2rmap", "ilmaps"), lambda chance: scramble(image, chance))
        self.survive(("headers",), lambda chance: scramble(component, chance))

    def test_single_file_programs(self):
        bundles = self.small_bundles()
        self.survive(("bundle",), lambda chance: scramble(chance.choice(bundles), chance))

    def test_small_images(self):
        for machine in ("x64", "x86", "arm64"):
            data = self.small_image(machine)
            self.check_cuts(data)
            self.survive(
                ("pdb", "r2rmap", "place", "anchor"), lambda chance, data=data: scramble(data, chance)
            )

    def test_a_real_image(self):
        data = runtime_files(10)["System.Collections.Concurrent.dll"].read_bytes()
        self.survive(("symbols", "place"), lambda chance: scramble(data, chance))

    @needs_tools("clang", "lld-link")
    def test_native_images(self):
        for machine in ("x64", "arm64"):
            data = self.link(NATIVE_SOURCE, machine).read_bytes()
            self.survive(("symbols",), lambda chance, data=data: scramble(data, chance))

    @needs_tools("clang", "lld-link")
    def test_pdbs(self):
        streams = read_msf(
            self.link(NATIVE_SOURCE, "x64", "-g", "-gcodeview").with_suffix(".pdb").read_bytes()
        )
        whole = write_msf(streams)
        self.check_cuts(whole)
        self.survive(("symbols",), lambda chance: scramble(whole, chance))

        def damage_streams(chance):
            return write_msf([scramble(s, chance) if chance.random() < 0.3 else s for s in streams])

        self.survive(("symbols", "lines", "documents"), damage_streams)
        # The same with an address map, in the list of streams that ends the DBI stream.
        streams[3][-16:-14], streams[3][-2:] = pack("<H", len(streams)), streams[3][-12:-10]
        streams.append(b"".join(pack("<II", 0x1000 + 16 * i, 0x1200 - 16 * i) for i in range(32)))
        self.survive(("symbols", "lines"), damage_streams)

    def managed_program(self, debug):
        source = self.save(THROWER.replace(' "Template.txt"', "").encode(), "Thrower.cs")
        link = self.save(
            rb'{"a": [{}], "documents": {"*": "https://example.org/\ud83d\ude00\/*"}}', "link.json"
        )
        return compile_csharp(self, [source], "-embed", ("-sourcelink:", link), debug=debug)

    def test_portable_pdbs(self):
        data = self.managed_program("portable").with_suffix(".pdb").read_bytes()
        self.check_cuts(data, "documents")
        self.survive(("lines", "documents"), lambda chance: scramble(data, chance))
        image = self.managed_program("embedded").read_bytes()
        self.survive(("lines",), lambda chance: scramble(image, chance))

    @needs_windows_sdk
    def test_managed_windows_pdbs(self):
        streams = read_msf(self.managed_program("full").with_suffix(".pdb").read_bytes())
        self.survive(
            ("lines", "documents"),
            lambda chance: write_msf([scramble(s, chance) if chance.random() < 0.2 else s for s in streams]),
        )

    def test_il_maps(self):
        for major in (8, 10):
            data = runtime_files(major)["System.IO.FileSystem.DriveInfo.dll"].read_bytes()
            self.survive(("ilmaps",), lambda chance, data=data: scramble(data, chance))

    def test_maps(self):
        data = self.write("r2rmap", self.small_image("x64")).read_bytes()
        self.survive(("symbols",), lambda chance: scramble(data, chance))

    def test_names_that_would_fill_memory(self):
        image = Image()
        image.metadata.type("Shop", "W" * 7000)
        for _ in range(600):
            image.method("M", 16)
        self.assertIn("out of all proportion", self.refusal("symbols", image))
