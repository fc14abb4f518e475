"""The readers of ELF files, C++ names and the kernel's symbols."""

import lzma
import random
import re
import shutil
import unittest
import zlib
from struct import pack

from elf_builder import (
    BUILD_ID,
    CODE_ADDRESS,
    CODE_OFFSET,
    INDIRECT,
    LOCAL,
    OBJECT,
    RELOCATIONS,
    UNTYPED,
    WEAK,
    Elf,
    Symbol,
)
from harness import JITSTACK, driver
from symbol_cases import SymbolCase

EXPORTS = [Symbol("deflate", 0x10, 0x20)]
ALL = [*EXPORTS, Symbol("_ZN3zip5MatchIiE7longestEi", 0x30, 0x40, LOCAL)]
HIDDEN = "zip::Match<int>::longest"

NAMES = {
    "_ZN3WKS7gc_heap10mark_phaseEi": "WKS::gc_heap::mark_phase",
    "_ZL6helperv.cold": "helper",
    "_ZN12_GLOBAL__N_14PoolD2Ev": "(anonymous namespace)::Pool::~Pool",
    "_ZNSt6vectorIPKcSaIS1_EEixEm": "std::vector<char const*, std::allocator<char const*> >::operator[]",
    "_ZN4HashILj7ELb1EPFviEEC1Ev": "Hash<7u, true, void (*)(int)>::Hash",
    "_ZZN3Jit3RunERA3_iENKUlPvE0_clES2_": "Jit::Run(int (&) [3])::{lambda(void*)#2}::operator()",
    "_ZZ4eachIJiRcEEvDpOT_EN5Local2goEv": "each<int, char&>(int&&, char&)::Local::go",
    "_Z4callIM4HeapKFvlEEvT_": "call<void (Heap::*)(long) const>",
    "_ZN4Text4nameB5cxx11Ev": "Text::name[abi:cxx11]",
    "_ZNK4FlagcvbEv": "Flag::operator bool",
    "_ZThn8_N4Pipe5closeEv": "non-virtual thunk to Pipe::close",
}

KALLSYMS = """\
ffffffff81000000 T _text
ffffffff81000000 T startup
ffffffff81000100 T __pfx_schedule
ffffffff81000110 t __schedule_alias
ffffffff81000110 T schedule
ffffffff81000200 T _etext
ffffffff81000300 D jiffies
ffffffffc0002000 t other_read\t[other]
ffffffffc0000080 t ext4_last\t[ext4]
ffffffffc0000000 t ext4_read\t[ext4]
"""


def library(**options):
    return Elf(ALL, EXPORTS, **options)


def stripped(**options):
    return Elf(None, EXPORTS, **options)


def debug_file(**options):
    return Elf(ALL, is_debug_file=True, **options)


def with_mini_debug_info():
    return stripped().add(".gnu_debugdata", lzma.compress(bytes(Elf(ALL[1:], is_debug_file=True))))


def with_plt():
    """Its entries are not in the order of their relocations."""
    file = Elf(None, [Symbol("malloc", 0, 0, section=0), Symbol("_Znwm", 0, 0, section=0)])
    start, slots = CODE_ADDRESS + 0x100, (0x9000, 0x9008)
    code = b"\xff\x25" + pack("<i10x", slots[1] - (start + 6))
    code += b"\xf3\x0f\x1e\xfa\xf2\xff\x25" + pack("<i5x", slots[0] - (start + 16 + 11))
    relocations = b"".join(pack("<QIIQ", slot, 7, i + 1, 0) for i, slot in enumerate(slots))
    return file.add(".plt", code, flags=6, address=start).add(".rela.plt", relocations, RELOCATIONS)


class ElfCase(SymbolCase):
    def ask(self, words, places, **options):
        text = "".join(f"{place:x}\n" for place in places)
        out = self.execute([driver("elf_dump"), *words], input=text.encode(), **options).out
        return [line.split(" ", 2)[2] for line in out.splitlines()]

    def names(self, file, *starts):
        root = self.put("root/lib/libzip.so", file)
        return self.ask(["file", "/lib/libzip.so", root], [CODE_OFFSET + start for start in starts])


class Symbols(ElfCase):
    def test_both_classes(self):
        for bits in (32, 64):
            names = self.names(library(bits=bits), 0xF, 0x10, 0x2F, 0x30, 0x6F, 0x70)
            self.assertEqual(names, ["?", "deflate", "deflate", HIDDEN, HIDDEN, "?"])

    def test_a_stripped_function_does_not_take_its_neighbours_name(self):
        self.assertEqual(self.names(stripped(), 0x2F, 0x30), ["deflate", "?"])

    def test_what_is_no_function_names_nothing(self):
        symbols = [
            Symbol("label", 0, 0),
            Symbol("table", 0x10, 16, type=OBJECT),
            Symbol("memcpy", 0x20, 16, type=INDIRECT),
            Symbol("imported", 0x30, 16, section=0),
            Symbol("assembly", 0x40, 16, type=UNTYPED),
        ]
        self.assertEqual(self.names(Elf(symbols), 4, 0x14, 0x24, 0x34, 0x44), [*"????", "assembly"])

    def test_the_plainest_alias_is_shown_whatever_the_order(self):
        aliases = [Symbol("rd", 0, 9, LOCAL), Symbol("__read", 0, 9), Symbol("read@@V2", 0, 9, WEAK)]
        aliases.append(Symbol("read64", 0, 9))
        for turn in range(4):
            self.assertEqual(self.names(Elf(aliases[turn:] + aliases[:turn]), 1), ["read"])

    def test_folded_functions_are_marked_and_constructors_are_not(self):
        symbols = [Symbol(name, 0, 9) for name in ("_ZN1A3getEv", "_ZN1B4sizeEv")]
        symbols += [Symbol(name, 16, 9) for name in ("_ZN1AC1Ev", "_ZN1AC2Ev")]
        self.assertEqual(self.names(Elf(symbols), 1, 17), ["A::get [shared code]", "A::A"])

    def test_a_function_within_another(self):
        symbols = [Symbol("outer", 0, 0x40), Symbol("inner", 0x10, 0x10)]
        self.assertEqual(self.names(Elf(symbols), 8, 0x18, 0x28), ["outer", "inner", "outer"])

    def test_plt_entries(self):
        self.assertEqual(self.names(with_plt(), 0x100, 0x11F, 0x120), ["operator new@plt", "malloc@plt", "?"])

    def test_mini_debug_info_adds_to_the_exports(self):
        self.assertEqual(self.names(with_mini_debug_info(), 0x10, 0x30), ["deflate", HIDDEN])

    def test_damaged_mini_debug_info_leaves_the_exports(self):
        file = stripped().add(".gnu_debugdata", lzma.compress(bytes(debug_file()))[:-40])
        self.assertEqual(self.names(file, 0x10, 0x30), ["deflate", "?"])

    def test_damage_ends_in_an_answer_or_a_cause(self):
        whole, chance = bytes(library()), random.Random(1)
        places = [*range(120), *range(0x800, len(whole))]
        for turn in range(100):
            data = bytearray(whole[: chance.choice(places)] if turn % 5 == 0 else whole)
            for at in chance.sample(places, 6):
                data[at : at + 1] = chance.choice([b"\0", b"\x7f", b"\xff"])
            path = self.put("s/damaged", data) / "damaged"
            done = self.execute([driver("elf_dump"), "file", path], (0, 1), "replace", input=b"410\n430\n")
            self.assertTrue(done.out.count("\n") == 2 or "cannot use" in done.err, done)

    @unittest.skipUnless(shutil.which("nm") and shutil.which("readelf"), "needs binutils")
    def test_a_real_program_agrees_with_nm(self):
        segments = self.execute(["readelf", "-lW", JITSTACK]).out
        offset, address = re.search(r"LOAD +(\w+) (\w+) .* R E ", segments).groups()
        functions = {}
        for start, size, name in re.findall(
            r"(\w+) (\w+) [Tt] ([a-z]\S+)", self.execute(["nm", "-S", JITSTACK]).out
        ):
            last = int(start, 16) + int(size, 16) - 1 - int(address, 16) + int(offset, 16)
            functions.setdefault(last, set()).add(name)
        self.assertGreater(len(functions), 500)
        for name, known in zip(self.ask(["file", JITSTACK], functions), functions.values(), strict=True):
            self.assertIn(name, known)


class DebugFiles(ElfCase):
    def test_by_build_id(self):
        path = f"root/usr/lib/debug/.build-id/a0/{BUILD_ID[1:].hex()}.debug"
        self.put(path, debug_file(build_id=bytes(20 * [7])))
        self.assertEqual(self.names(stripped(), 0x30), ["?"])
        self.put(path, debug_file())
        self.assertEqual(self.names(stripped(), 0x30), [HIDDEN])

    def test_by_debug_link_and_its_checksum(self):
        debug = bytes(debug_file(build_id=None))
        for folder in ("lib", "lib/.debug", "usr/lib/debug/lib"):
            root = self.put(f"root/{folder}/zip.dbg", debug)
            for error, name in ((0, HIDDEN), (1, "?")):
                file = stripped(build_id=None).link_to("zip.dbg", zlib.crc32(debug) ^ error)
                self.assertEqual(self.names(file, 0x30), [name])
            shutil.rmtree(root)

    def test_an_empty_file_is_passed_over(self):
        self.put("root/lib/zip.dbg", b"")
        self.assertEqual(self.names(stripped().link_to("zip.dbg", 0), 0x10), ["deflate"])

    def test_a_link_does_not_lead_to_another_folder(self):
        self.put("root/zip.dbg", debug_file())
        self.assertEqual(self.names(stripped().link_to("../zip.dbg", 0), 0x30), ["?"])


class Demangling(ElfCase):
    def demangled(self, names):
        return self.execute(
            [driver("elf_dump"), "demangle"], input="\n".join(names).encode()
        ).out.splitlines()

    def test_names(self):
        self.assertEqual(self.demangled(NAMES), list(NAMES.values()))

    def test_what_is_not_understood_stays(self):
        names = ["main", "_Z", "_ZN3Cut", "_Z99short", "_Z1fIS5_Ev", "_Z1fIXplLi1ELi2EEEv", "_ZNC1Ev"]
        self.assertEqual(self.demangled(names), names)

    def test_names_that_would_exhaust_the_stack_or_the_memory_stay(self):
        digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
        doubling = "_Z1fI1pIiiE" + "".join(f"S0_IS{d}_S{d}_E" for d in digits[1:]) + "Ev"
        names = [
            doubling,
            *("_Z1fI" + part * 100_000 + "iEv" for part in ("P", "J", "Z", "N1aI", "L_Z", "F")),
        ]
        self.assertEqual(self.demangled(names), names)


class Kernel(ElfCase):
    def kernel_names(self, text, *addresses):
        return self.ask(["kernel", self.put("s/kallsyms", text.encode()) / "kallsyms"], addresses)

    def test_functions_end_at_any_symbol(self):
        addresses = [0xFFFFFFFF81000000 + at for at in (-1, 0, 0x100, 0x110, 0x1FF, 0x200, 0x300)]
        expected = ["?", "startup", "?", "schedule", "schedule", "?", "?"]
        self.assertEqual(self.kernel_names(KALLSYMS, *addresses), expected)

    def test_a_module_does_not_reach_to_the_next(self):
        addresses = [0xFFFFFFFFC0000000 + at for at in (0x7F, 0x80, 0x1800, 0x2000, 0x9000)]
        expected = ["ext4_read", "ext4_last", "?", "other_read", "?"]
        self.assertEqual(self.kernel_names(KALLSYMS, *addresses), expected)

    def test_hidden_addresses_name_nothing(self):
        hidden = re.sub(r"(?m)^\w+", "0" * 16, KALLSYMS)
        self.assertEqual(self.kernel_names(hidden, 0, 0x110, 0xFFFFFFFF81000110), [*"???"])
