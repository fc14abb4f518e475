"""ReadyToRun images that the tests build: other machines, rare sections, and the rule for load addresses."""

import re
from struct import pack

from image_builder import CODE, GUID, LINUX, MACOS, Image, Metadata, native
from image_harness import NATIVE_SOURCE, ImageCase, covering, needs_tools

KEY = "0403020106050807090A0B0C0D0E0F10"
BASE = 0x7F1234560000
OWNER, ARGUMENTS, MEMBER_REF, CONTEXT = 0x40, 0x04, 0x10, 0x80
INSTANCE, CLASS, VALUE, INT32, CANON, MODULE = 0x15, 0x12, 0x11, 0x08, 0x3E, 0x3F


class Headers(ImageCase):
    def test_machines_and_systems(self):
        for machine in ("x86", "x64", "arm", "arm64"):
            for mark, system in ((0, "1"), (LINUX, "2"), (MACOS, "3")):
                found = self.dump("headers", Image(machine, mark), kind="image")
                self.assertEqual(found, [["readytorun", machine, system, "5eed", "50000"]])

    def test_kinds(self):
        for magic, is_managed, kind in ((b"NGEN", True, "ngen"), (None, True, "il"), (None, False, "native")):
            image = Image()
            image.native_magic, image.is_managed = magic, is_managed
            self.assertEqual(self.dump("headers", image, kind="image")[0][0], kind)
            self.assertIn("it is not a ReadyToRun image", self.refusal("methods", image))

    def test_each_identity_is_told_apart(self):
        image = Image()
        image.symbol_file("App.ni.pdb", age=0x1A)
        image.symbol_file("D:\\obj\\App.pdb", minor=0x504D)
        image.symbol_file("/out/App.ni.r2rmap", kind=21)
        self.assertEqual(
            self.dump("headers", image)[1:4],
            [
                ["il_pdb", KEY + "FFFFFFFF", "App.pdb"],
                ["native_pdb", KEY + "1A", "App.ni.pdb"],
                ["r2rmap", KEY + "1", "App.ni.r2rmap"],
            ],
        )

    def test_what_is_not_supported_is_refused_by_name(self):
        image = Image()
        image.sections[115] = bytes(16)
        self.assertIn("does not identify its assemblies", self.refusal("methods", image))
        self.assertIn("format is 99.0", self.refusal("methods", Image(version=99)))
        self.assertIn("not for x64, x86 or Arm64", self.refusal("methods", Image("arm")))
        self.assertIn("not a PE file", self.refusal("headers", b"\x7fELF" + bytes(100)))


class Ranges(ImageCase):
    def test_funclets_belong_to_their_method_and_nothing_else_does(self):
        for machine in ("x64", "x86", "arm64"):
            image = Image(machine)
            image.method("Guarded", 0x24, funclets=(0x10, 0x08))
            image.method("Long", 0x1234)
            image.function(0x40)
            image.method("Last", 0x0C)
            self.assertEqual(
                [(s.rva - CODE, s.size, s.name) for s in self.symbols(image)],
                [
                    (0, 0x48, "Shop.Cart.Guarded()"),
                    (0x50, 0x1234, "Shop.Cart.Long()"),
                    (0x12D0, 0x0C, "Shop.Cart.Last()"),
                ],
            )

    def test_x86_lengths_of_32_bits(self):
        image, sizes = Image("x86"), [0x20, 0x7F, 0x81, 0x105, 0x1C3, 0x1200]
        for size in sizes:
            image.method("Run", size, unwind=pack("<I", size))
        self.assertEqual([method.size for method in self.methods(image)], sizes)

    def test_cold_parts(self):
        image = Image()
        first, _, last = image.method("First"), image.method("Whole"), image.method("Last", funclets=(16,))
        cold = [image.function(16), image.function(8), image.function(4)]
        image.sections[120] = pack("<4I", cold[0], first, cold[2], last)
        self.assertEqual(
            [(s.rva - CODE, s.size, s.name[10:-2]) for s in self.symbols(image)],
            [(0, 32, "First"), (32, 32, "Whole"), (64, 48, "Last"), (112, 24, "First"), (144, 4, "Last")],
        )

    def test_code_with_two_owners_is_marked_and_not_written(self):
        image = Image()
        shared = image.method("One")
        image.entries[image.metadata.method("Other") - 1] = native(shared << 1)
        image.method("Alone")
        self.assertEqual([method.is_shared for method in self.methods(image)], [1, 1, 0])
        self.assertEqual([symbol.is_shared for symbol in self.symbols(image)], [1, 0])
        self.assertEqual([s.name for s in self.symbols(self.write("r2rmap", image))], ["Shop.Cart.Alone()"])

    def test_overlapping_functions_are_refused(self):
        image = Image()
        image.method("First")
        image.method("Second")
        image.functions[0] = pack("<3I", CODE, CODE + 40, 0)
        self.assertIn("runtime functions is damaged", self.refusal("methods", image))


class Names(ImageCase):
    def test_type_arguments(self):
        image = Image()
        outer = image.metadata.type("Shop", "Odd,Name")
        box = image.metadata.type("", "Box`3", inside=outer)
        run = image.metadata.method("Run", bytes([0x30, 1, 2, 0x13, 0, 0x10, 0x1E, 0, 0x14, INT32, 2, 0, 0]))
        key = image.metadata.type_ref("", "Key", inside=image.metadata.type_ref("Lib", "Map"))
        arguments = [0x1D, CANON, 0x14, INT32, 2, 0, 0, VALUE, key << 2 | 1]
        image.instance(bytes([OWNER | ARGUMENTS, INSTANCE, CLASS, box << 2, 3, *arguments, run, 1, CANON]))
        (method,) = self.methods(image)
        self.assertEqual((method.token, method.is_instance), (0x06000001, 1))
        self.assertEqual(
            method.names,
            (
                "Shop.Odd\\,Name+Box`3[System.__Canon[],System.Int32[,],Lib.Map+Key]",
                "Run",
                "instance generic !0  (!!0&,int32[,])",
            ),
        )

    def borrowing_image(self):
        """An image with the code of Lib's List<Shop.Item>.Add."""
        image, manifest = Image(), Metadata()
        item = image.metadata.type("Shop", "Item")
        image.metadata.assembly_ref("System.Runtime")
        manifest.assembly_ref("Lib")
        image.sections.update({112: manifest, 118: GUID})
        image.instance(bytes([OWNER, MODULE, 3, INSTANCE, CLASS, 1 << 2, 1, VALUE, item << 2, 2]))
        return self.save(image, "App.dll")

    def save_library(self, mvid=GUID, first_owner="List`1"):
        library = Metadata("Lib.dll", mvid)
        library.type("Lib", first_owner)
        library.method("Clear")
        library.method("Add", bytes([0x20, 1, 1, 0x13, 0]))
        self.save(Image(metadata=library), "Lib.dll")

    def test_names_from_a_sibling(self):
        self.save_library()
        (method,) = self.methods(self.borrowing_image())
        self.assertEqual(method.names, ("Lib.List`1[Shop.Item]", "Add", "instance void  (!0)"))

    def test_a_borrowed_methods_token_is_the_siblings(self):
        self.assertEqual([found.image for found in self.il_maps(self.borrowing_image())], [""])
        self.save_library()
        self.assertEqual([found.image for found in self.il_maps(self.borrowing_image())], ["Lib.dll"])

    def test_a_missing_sibling_or_another_build_of_it_gives_no_name(self):
        self.assertEqual(self.symbols(self.borrowing_image()), [])
        self.save_library(mvid=bytes(reversed(GUID)))
        self.assertEqual(self.symbols(self.borrowing_image()), [])

    def test_names_from_the_manifest(self):
        image, manifest = Image(), Metadata()
        item = image.metadata.type("Shop", "Item")
        stack, push = manifest.type_ref("Lib", "Stack`1"), manifest.member_ref("Push")
        image.sections[112] = manifest
        flags = pack(">H", 0x8000 | OWNER | MEMBER_REF | CONTEXT)
        image.instance(flags + bytes([1, INSTANCE, CLASS, stack << 2 | 1, 1, VALUE, item << 2, push]))
        (method,) = self.methods(image)
        self.assertEqual((method.token, method.names), (0, ("Lib.Stack`1[Shop.Item]", "Push", "void  ()")))

    def test_a_token_of_another_type_gives_no_name(self):
        image = Image()
        first = image.metadata.type("Shop", "Box`1")
        image.metadata.type("Shop", "Other`1")
        image.instance(bytes([OWNER, INSTANCE, CLASS, first << 2, 1, CANON, image.metadata.method("Run")]))
        self.assertEqual([method.names for method in self.methods(image)], [("", "", "")])

    def test_endless_types_give_no_name(self):
        image = Image()
        image.method("Fine")
        for row in range(1, 30):
            inner = [CLASS, (row + 1) << 2 | 2]
            image.metadata.type_spec(bytes([INSTANCE, INT32, 8, *inner * 8]))
        image.metadata.type_spec(bytes([INT32]))
        image.metadata.type_spec(bytes([CLASS, 31 << 2 | 2]))
        image.method("Exponential", signature=bytes([0, 0, CLASS, 1 << 2 | 2]))
        image.method("Circular", signature=bytes([0, 0, CLASS, 31 << 2 | 2]))
        image.method("Deep", signature=bytes([0, 0, *[0x0F] * 10000, INT32]))
        image.metadata.type("Shop", "Itself", inside=2)
        image.method("Nested")
        self.assertEqual([symbol.name for symbol in self.symbols(image)], ["Shop.Cart.Fine()"])


class CallInstructions(ImageCase):
    @needs_tools("clang", "lld-link", "llvm-objdump")
    def test_calls_are_those_that_llvm_disassembles(self):
        for machine in ("x64", "x86", "arm64"):
            with self.subTest(machine=machine):
                listing = self.execute(["llvm-objdump", "-d", self.link(NATIVE_SOURCE, machine)]).out
                code, ends, calls = b"", set(), set()
                for _, raw, mnemonic in re.findall(r"^ *(\w+): ((?:\w\w ?|\w{8})+) *\t(\S+)", listing, re.M):
                    words = [bytes.fromhex(word)[::-1] for word in raw.split()]
                    code += b"".join(words)
                    ends.add(CODE + len(code))
                    if mnemonic.startswith("call") or mnemonic in ("bl", "blr"):
                        calls.add(CODE + len(code))
                image = Image(machine)
                image.method("All", code)
                self.assertGreater(len(calls), 12)
                self.assertEqual(self.return_addresses(image, ends), calls)

    def test_a_call_must_be_inside_a_method_and_aim_inside_the_image(self):
        image = Image()
        image.method("Near", b"\xe8" + pack("<i", 0x20))
        image.method("Far", b"\xe8" + pack("<i", 0x7000000))
        image.method("Cut", b"\x90" * 15 + b"\xff")
        image.method("Rest", b"\xd0\x90")
        image.function(b"\xff\xd0")
        self.assertEqual(self.return_addresses(image, range(CODE, CODE + 0x60)), {CODE + 5})


class LoadAddresses(ImageCase):
    def program(self, count=40, name="App.dll", prefix="Run", grown=None):
        """An image, and the return addresses of a process that had it."""
        image, addresses = Image(metadata=Metadata(name)), []
        for i in range(count):
            before = b"\x90" * (3 + i * 7 % 41 + 16 * (i == grown))
            function = image.method(f"{prefix}{i}", before + b"\xff\xd0" + b"\x90" * 20)
            addresses.append(BASE + image.rva(function) + len(before) + 2)
        return image, addresses

    def bases(self, image, addresses):
        return list(self.place([image], addresses).values())

    def test_among_addresses_of_other_modules(self):
        image, addresses = self.program()
        others = [0, 5, 2**64 - 1, *range(BASE + 0x50000, BASE + 0x90000, 0x333), BASE - 1]
        self.assertEqual(self.bases(image, addresses + others), [BASE])

    def test_a_few_hits_are_not_enough(self):
        image, addresses = self.program()
        self.assertEqual(self.bases(image, addresses[:4]), [])

    def test_hits_in_one_method_are_not_enough(self):
        image = Image()
        image.method("Common", (b"\x90" * 30 + b"\xff\xd0") * 50)
        self.assertEqual(self.bases(image, [BASE + CODE + 32 * i for i in range(1, 51)]), [])

    def test_a_lone_fault_is_allowed(self):
        image, addresses = self.program()
        self.assertEqual(self.bases(image, [*addresses, addresses[20] + 3]), [BASE])

    def test_a_build_that_differs_only_near_its_end_is_rejected(self):
        _, addresses = self.program(200)
        for grown in (0, 100, 197, 199):
            self.assertEqual(self.bases(self.program(200, grown=grown)[0], addresses), [])

    def test_an_image_loaded_twice_is_not_placed(self):
        image, addresses = self.program()
        self.assertEqual(self.bases(image, addresses + [address + 0x100000 for address in addresses]), [])

    def test_images_that_claim_one_place(self):
        image, addresses = self.program()
        first = self.save(image, "first.dll")
        self.assertEqual(self.place([first, image], addresses), {"first.dll": BASE})
        self.assertEqual(self.place([first, self.program(prefix="Walk")[0]], addresses), {})
        self.assertEqual(self.place([first, image, self.program(name="Other.dll")[0]], addresses), {})

    def test_an_anchor_must_give_one_aligned_base(self):
        image = Image()
        image.method("Twin", 0x10000)
        image.method("Twin", 16)
        image.method("Single")
        methods = self.methods(image)
        twin, single = covering(methods, CODE), covering(methods, CODE + 0x10010)
        start = BASE + single.rva
        self.assertEqual(self.anchors(image, [(start, 0, 0, single.names)]), {start: BASE})
        self.assertEqual(self.anchors(image, [(BASE + CODE, 0, 0x10000, twin.names)]), {BASE + CODE: BASE})
        for query in (
            (BASE + CODE, 0, 0, twin.names),
            (start + 0x1000, 0, 0, single.names),
            (start, twin.token, 0, single.names),
            (start, single.token, single.size + 1, ()),
            (start, 0, 0, ("Shop.Other", *single.names[1:])),
        ):
            self.assertEqual(self.anchors(image, [query]), {})
