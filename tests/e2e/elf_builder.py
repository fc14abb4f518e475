"""Builds small ELF files, with one segment of code whose address is not its offset."""

from dataclasses import dataclass
from struct import pack

CODE_OFFSET, CODE_ADDRESS, CODE_SIZE = 0x400, 0x5400, 0x400
BUILD_ID = bytes(range(0xA0, 0xB4))
LOCAL, GLOBAL, WEAK = 0, 1, 2
UNTYPED, OBJECT, FUNCTION, INDIRECT = 0, 1, 2, 10
PROGRAM_BITS, SYMBOLS, STRINGS, RELOCATIONS, NOTE, NO_BITS, DYNAMIC_SYMBOLS = 1, 2, 3, 4, 7, 8, 11


@dataclass
class Symbol:
    name: str
    start: int  # in the code
    size: int
    binding: int = GLOBAL
    type: int = FUNCTION
    section: int = 1


class Elf:
    """A debug file has no code, and its segment's offset says nothing, as objcopy leaves it."""

    def __init__(self, symbols=None, exports=None, build_id=BUILD_ID, bits=64, is_debug_file=False):
        self.bits, self.is_debug_file = bits, is_debug_file
        self.sections = [("", 0, 0, 0, b"", 0, 0)]
        self.add(".text", bytes(CODE_SIZE), NO_BITS if is_debug_file else PROGRAM_BITS, 6, CODE_ADDRESS)
        if build_id:
            self.add(".note.gnu.build-id", pack("<III4s", 4, len(build_id), 3, b"GNU") + build_id, NOTE)
        if exports is not None:
            self.add_symbols(".dynsym", ".dynstr", DYNAMIC_SYMBOLS, exports)
        if symbols is not None:
            self.add_symbols(".symtab", ".strtab", SYMBOLS, symbols)

    def add(self, name, content, type=PROGRAM_BITS, flags=0, address=0, link=0, entry_size=0):
        self.sections.append((name, type, flags, address, content, link, entry_size))
        return self

    def add_symbols(self, name, strings_name, type, symbols):
        size = 24 if self.bits == 64 else 16
        records, strings = bytes(size), b"\0"
        for s in symbols:
            address, info = CODE_ADDRESS + s.start, s.binding << 4 | s.type
            if self.bits == 64:
                records += pack("<IBxHQQ", len(strings), info, s.section, address, s.size)
            else:
                records += pack("<IIIBxH", len(strings), address, s.size, info, s.section)
            strings += s.name.encode(errors="surrogateescape") + b"\0"
        self.add(name, records, type, link=len(self.sections) + 1, entry_size=size)
        self.add(strings_name, strings, STRINGS)

    def link_to(self, name, checksum):
        return self.add(".gnu_debuglink", name.encode() + bytes(4 - len(name) % 4) + pack("<I", checksum))

    def segment(self):
        offset, size = (0x40, 0) if self.is_debug_file else (CODE_OFFSET, CODE_SIZE)
        if self.bits == 64:
            return pack("<IIQQQQQQ", 1, 5, offset, CODE_ADDRESS, CODE_ADDRESS, size, CODE_SIZE, 0x1000)
        return pack("<8I", 1, offset, CODE_ADDRESS, CODE_ADDRESS, size, CODE_SIZE, 5, 0x1000)

    def __bytes__(self):
        word, header_size = ("Q", 64) if self.bits == 64 else ("I", 52)
        names = b"".join(section[0].encode() + b"\0" for section in self.sections) + b".shstrtab\0"
        sections = [*self.sections, (".shstrtab", STRINGS, 0, 0, names, 0, 0)]
        body, table, name_at = b"", b"", 0
        for name, type, flags, address, content, link, entry_size in sections:
            place = (address, CODE_OFFSET + len(body), len(content))
            table += pack(f"<II4{word}II2{word}", name_at, type, flags, *place, link, 0, 1, entry_size)
            body += b"" if type == NO_BITS else content + bytes(-len(content) % 8)
            name_at += len(name) + 1
        header = pack("<4sBBB9xHHI", b"\x7fELF", self.bits // 32, 1, 1, 3, 62 if self.bits == 64 else 3, 1)
        header += pack(f"<3{word}IH", 0, header_size, CODE_OFFSET + len(body), 0, header_size)
        header += pack(
            "<5H", len(self.segment()), 1, len(table) // len(sections), len(sections), len(sections) - 1
        )
        return (header + self.segment()).ljust(CODE_OFFSET, b"\0") + body + table
