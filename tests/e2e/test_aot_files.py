"""The names and lines in built NativeAOT files: what the real program of test_nativeaot has no example of."""

import random
import re

import aot_builder as aot
from aot_builder import BASE, Program, line_program, packed
from elf_builder import CODE_OFFSET
from harness import Case, driver

LINES = [(0, 10), (8, 12), (0x20, 7), (0x100, 300)]


def example(version=16, **options):
    program = Program(version)
    records = program.metadata
    for place in range(0, 0x200, 0x20):
        program.body(place, 0x10, f"App_Mangled__Name_{place:x}")
    program.body(0x10, 8, is_handler=True)
    integer = records.type("System.Int32")
    program.trace(0, records.type("A_B.Outer+<>c"), "<Main>b__0_0", integer, records.type("System.String"))
    name = records.string("T")
    parameter = records.add(aot.REFERENCE, 0, name) if version >= 16 else (aot.STRING, name)
    generic = records.specify(aot.INSTANCE, records.type("G`1", "Lib"), [parameter])
    program.trace(
        0x20,
        generic,
        "Take",
        records.specify(aot.BY_REFERENCE, records.specify(aot.TYPE_PARAMETER, 0)),
        records.specify(aot.ARRAY, records.specify(aot.METHOD_PARAMETER, 1), 2),
        records.specify(aot.INSTANCE, records.type("List`1"), [records.specify(aot.VECTOR, integer)]),
        records.specify(aot.FUNCTION_POINTER, records.signature(records.specify(aot.POINTER, integer))),
        records.add(aot.MODIFIED, b"\0", records.type("InAttribute"), integer),
    )
    for name in ("Same", "Same"):  # two instances of a generic method
        program.trace(0x40, records.type("Folded"), name)
    for name in ("One", "Other"):
        program.trace(0x60, records.type("Folded"), name)
    common, own = records.method(".ctor"), records.method("Add")
    first, second = records.define("N.First", [common]), records.define("N.Second", [common])
    program.types += first, second
    program.types += records.define("N.Map`2", [common, own], "KV"), records.define("N.Set`1", [common], "T")
    for place, type, method in ((0x80, first, common), (0xA0, second, common), (0xC0, None, own)):
        program.reflect(place, type, method)
    program.reflect(0xE0, None, common)
    return program.finish(**options)


def examples():
    return [
        example().add(".debug_line", line_program(LINES)),
        example(9, relocates=True).add(".debug_line", line_program(LINES, 5)),
        example().add(".debug_line", packed(line_program(LINES)), flags=0x800),
    ]


class Files(Case):
    def ask(self, mode, file, addresses, **options):
        text = "".join(f"{address:x}\n" for address in addresses).encode()
        return self.execute([driver("elf_dump"), mode, bytes(file)], input=text, errors="replace", **options)

    def names(self, file, *places):
        lines = self.ask("file", file, [CODE_OFFSET + place for place in places]).out.splitlines()
        return [line.split(" ", 2)[2].removesuffix("[NativeAOT]") for line in lines]

    def lines(self, file, *places, **options):
        return self.ask("lines", file, [BASE + CODE_OFFSET + place for place in places], **options)

    def test_names(self):
        wanted = {
            0x00: "void [App] A_B.Outer+<>c::<Main>b__0_0(int32,string)",
            0x17: "void [App] A_B.Outer+<>c::<Main>b__0_0(int32,string)",  # its exception handler
            0x18: "?",
            0x20: "void [Lib] G`1[T]::Take(!0&,!!1[,],List`1<int32[]>,fnptr void(int32*),int32)",
            0x40: "void [App] Folded::Same()",
            0x60: "void [App] Folded::Other() [shared code]",
            0x80: "void [App] N.First::.ctor()",
            0xA0: "void [App] N.Second::.ctor()",
            0xC0: "void [App] N.Map`2[K,V]::Add()",
            0xE0: "App_Mangled__Name_e0",  # of either generic type
            0x100: "App_Mangled__Name_100",
        }
        for file in (example(), example(9), example(10, relocates=True)):
            self.assertEqual(dict(zip(wanted, self.names(file, *wanted), strict=True)), wanted)

    def test_a_later_version_keeps_its_symbols(self):
        self.assertEqual(self.names(example(17), 0, 0x80), ["App_Mangled__Name_0", "App_Mangled__Name_80"])

    def test_a_program_without_twins_was_folded(self):
        """Its compiler left nothing of the methods that it dropped."""
        empty, zero = b"\xc3".ljust(16), b"\x33\xc0\xc3".ljust(16)
        for code, ending in (
            (empty + zero, "[NativeAOT, folded]"),
            (empty + zero + empty, ""),
            (empty + zero + zero, ""),
            (b"", ""),  # as without optimization
        ):
            program = Program(code=code)
            for place in range(0, 0x50, 0x10):
                program.body(place, 0x10, "App_Mangled__Name")
            self.assertEqual(self.names(program.finish(), 0x30), ["App_Mangled__Name" + ending])

    def test_types_without_end(self):
        program = Program()
        records = program.metadata
        wide = records.type("Leaf")
        for _ in range(25):
            wide = records.specify(aot.INSTANCE, wide, [wide] * 4)
        loop = records.add(aot.SPECIFICATION, (aot.SPECIFICATION, len(records.data)))
        for place, type in ((0, wide), (0x10, loop), (0x20, records.type("x" * 5000))):
            program.body(place, 0x10, "App_Mangled__Name")
            program.trace(place, records.type("Owner"), "Method", type)
        self.assertEqual(self.names(program.finish(), 0, 0x10, 0x20), ["App_Mangled__Name"] * 3)

    def test_lines(self):
        for file in examples():
            found = self.lines(file, 0, 7, 8, 0x2F, 0x40, 0x100).out.replace("/src/App.cs:", "").split()
            self.assertEqual(found, ["10", "10", "12", "7", "?", "300"])  # the method at 0x40 has none

    def test_damaged_lines_are_explained(self):
        whole = line_program(LINES)
        for content, flags, text in (
            (whole[:20], 0, "its table of lines is damaged"),
            (packed(whole)[:-9], 0x800, "packed section .* is damaged"),
            (packed(whole, 1 << 40), 0x800, "larger than 256 MiB"),
        ):
            self.assertRegex(
                self.lines(example().add(".debug_line", content, flags=flags), status=1).err, text
            )
        after_damage = example().add(".debug_line", whole + whole[:20])
        self.assertEqual(self.lines(after_damage, 0).out, "/src/App.cs:10\n")

    def test_random_damage(self):
        chance = random.Random(19)
        for file in map(bytes, examples() * 20):
            data = bytearray(file)
            for _ in range(6):
                data[chance.randrange(CODE_OFFSET + aot.CODE_SIZE, len(data))] = chance.randrange(256)
            answers = self.ask("file", data, range(CODE_OFFSET, CODE_OFFSET + 0x200, 8)).out
            self.assertEqual(len(re.findall(r"^[0-9a-f]+ [0-9a-f]+ ", answers, re.M)), 0x200 // 8)
            self.lines(data, *range(0, 0x200, 8), status=(0, 1))
