"""Builds small NativeAOT programs: metadata, the maps that lead to it, .eh_frame and DWARF lines."""

import zlib
from struct import pack

from elf_builder import CODE_OFFSET, Elf
from nettrace_builder import varuint

BASE = 0x1000 - CODE_OFFSET  # of the file's one segment, which puts its code where the fuzzer looks for lines
CODE_SIZE = 0x400
ARRAY, BY_REFERENCE, STRING, FUNCTION_POINTER, METHOD_PARAMETER, MODIFIED = 1, 2, 0x1A, 0x25, 0x2C, 0x2D
NAMESPACE_DEFINITION, NAMESPACE, POINTER, VECTOR, ASSEMBLY_DEFINITION, ASSEMBLY = (
    0x2F,
    0x30,
    0x32,
    0x37,
    0x38,
    0x39,
)
DEFINITION, INSTANCE, REFERENCE, SPECIFICATION, TYPE_PARAMETER = 0x3A, 0x3C, 0x3D, 0x3E, 0x3F


def number(value):
    return pack("<B", value << 1) if value < 128 else b"\x0f" + pack("<I", value)


def hash_table(values):
    """One bucket."""
    entries, body = b"", b""
    for value in values:
        entries += b"\0\x0f" + pack("<i", 6 * len(values) - len(entries) - 1 + len(body))
        body += value
    return b"\x01" + pack("<HH", 4, 4 + len(entries)) + entries + body


class Metadata:
    """A handle is a kind and an offset. A field is a number, a handle, bytes, or a list of those."""

    def __init__(self, kind_bits):
        self.kind_bits, self.data = kind_bits, b"\xfd\xdf\xad\xde"

    def encode(self, field):
        if isinstance(field, list):
            return number(len(field)) + b"".join(map(self.encode, field))
        if isinstance(field, tuple):
            return number(field[1] << self.kind_bits | field[0])
        return field if isinstance(field, bytes) else number(field)

    def add(self, kind, *fields):
        handle = kind, len(self.data)
        self.data += b"".join(map(self.encode, fields))
        return handle

    def token(self, handle):
        return handle[0] << 32 - self.kind_bits | handle[1]

    def string(self, text):
        return self.add(STRING, len(text.encode()), text.encode())[1]

    def scope(self, assembly, parts, kinds=(ASSEMBLY, NAMESPACE)):
        scope = self.add(kinds[1], self.add(kinds[0], 0, self.string(assembly)), 0)
        for part in parts:
            scope = self.add(kinds[1], scope, self.string(part))
        return scope

    def type(self, name, assembly="App"):
        *spaces, nested = name.split(".")
        handle = self.scope(assembly, spaces)
        for part in nested.split("+"):
            handle = self.add(REFERENCE, handle, self.string(part))
        return handle

    def specify(self, kind, *fields):
        return self.add(SPECIFICATION, self.add(kind, *fields))

    def signature(self, *parameters):
        return self.add(0, b"\0", 0, self.type("System.Void"), list(parameters), [])[1]

    def method(self, name, *parameters):
        return self.add(0, 0, 0, self.string(name), self.signature(*parameters))[1]

    def define(self, name, methods, parameters=()):
        *spaces, name = name.split(".")
        space = self.scope("App", spaces, (ASSEMBLY_DEFINITION, NAMESPACE_DEFINITION))[1]
        parameters = [self.add(0, i, 0, b"\0", self.string(text))[1] for i, text in enumerate(parameters)]
        return self.add(
            DEFINITION, 0, 0, space, self.string(name), 0, 0, 0, [], methods, [], [], [], parameters
        )


def line_program(rows, version=4):
    """Each row is a place in the code and a line of /src/App.cs."""
    header = bytes([1, 1, 1, 256 - 5, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1])
    if version < 5:
        header += b"/src\0\0App.cs\0\1\0\0\0"
    else:
        header += b"\1\1\x08\1/src\0" + b"\2\1\x08\2\x0f\2other.cs\0\0App.cs\0\0"
    program, last = b"", 1
    for place, line in rows:
        step = pack("<2B", (line - last) & 127 | 128, (line - last) >> 7 & 127)
        program += b"\0\x09\2" + pack("<Q", BASE + CODE_OFFSET + place) + b"\3" + step + b"\1"
        last = line
    program += b"\2" + varuint(CODE_SIZE - rows[-1][0]) + b"\0\1\1"
    unit = pack("<H", version) + b"\x08\0" * (version >= 5) + pack("<I", len(header)) + header + program
    return pack("<I", len(unit)) + unit


def packed(section, size=None):
    return pack("<IIQQ", 1, 0, size or len(section), 1) + zlib.compress(section)


class Program(Elf):
    """Places are offsets in its code. Call `finish` once."""

    def __init__(self, version=16, code=b""):
        self.bits, self.is_debug_file, self.version = 64, False, version
        self.sections = [("", 0, 0, 0, b"", 0, 0)]
        self.metadata = Metadata(7 if version >= 16 else 8)
        self.parts, self.traced, self.invoked, self.types, self.symbols = [], [], [], [], []
        self.code = self.place("__managedcode", code.ljust(CODE_SIZE, b"\0"), flags=6)

    def next_address(self):
        return BASE + CODE_OFFSET + sum(-(-len(section[4]) // 8) * 8 for section in self.sections)

    def place(self, name, content, flags=2):
        address = self.next_address()
        self.add(name, content, flags=flags, address=address)
        return address

    def body(self, place, size, symbol=None, is_handler=False):
        self.parts.append((self.code + place, size, is_handler))
        self.symbols += [(symbol, self.code + place, size)] if symbol else []

    def trace(self, place, type, name, *parameters):
        self.traced.append((place, type, self.metadata.string(name), self.metadata.signature(*parameters)))

    def reflect(self, place, type, method):
        """A type of None is an instance of a generic one, which the type map does not have."""
        self.invoked.append((place, type, method))

    def place_stack_trace_map(self):
        data = pack("<I", len(self.traced))
        for place, type, name, signature in self.traced:
            data += pack("<BI", 7, self.metadata.token(type)) + number(name) + number(signature)
            data += pack("<i", self.code + place - self.next_address() - len(data))
        return data

    def place_frames(self):
        kinds = self.place(".dotnet_eh_table", b"\0\1")
        entries, rows = b"", []
        for start, size, is_handler in sorted(self.parts):
            at = self.next_address() + len(entries)
            entries += pack("<IIiIBi3x", 20, 4, start - at - 8, size, 4, kinds + is_handler - at - 17)
            rows.append((start, at))
        self.place(".eh_frame", entries)
        index = self.next_address()
        data = pack("<4BiI", 1, 0x1B, 3, 0x3B, 0, len(rows))
        data += b"".join(pack("<ii", start - index, at - index) for start, at in rows)
        self.index = self.place(".eh_frame_hdr", data), len(data)

    def finish(self, relocates=False):
        """With `relocates`, pointers are only in relocations, as lld leaves them."""
        tables, targets = [], []

        def table(id, data):
            tables.append((id, self.place(".rodata", data), len(data)))

        def reference(address):
            targets.append(address)
            return number(len(targets) - 1)

        self.place_frames()
        table(313, self.metadata.data)
        table(327, self.place_stack_trace_map())
        table(301, hash_table([reference(t[1]) + number(self.metadata.token(t)) for t in self.types]))
        calls = [
            number(0x24) + number(method) + reference(type[1] if type else 0) + reference(self.code + place)
            for place, type, method in self.invoked
        ]
        table(306, hash_table(calls))
        table(308, b"".join(pack("<i", to - self.next_address() - 4 * i) for i, to in enumerate(targets)))
        header, moved = pack("<4sHHIHBB", b"RTR", self.version, 0, 0, len(tables), 24, 1), b""
        for id, start, size in tables:
            header += pack("<II", id, 1)
            for value in (start, start + size):
                moved += pack("<3Q", self.next_address() + len(header), 8, value)
                header += pack("<Q", 0 if relocates else value)
        start = self.place(".data", header)
        moved += pack("<3Q", self.place("__modules", pack("<Q", 0 if relocates else start)), 8, start)
        self.place(".rela.dyn", moved)
        self.size = self.next_address() - BASE
        records, strings = bytes(24), b"\0"
        for name, address, size in self.symbols:
            records += pack("<IBxHQQ", len(strings), 2, 1, address, size)
            strings += name.encode() + b"\0"
        self.add(".symtab", records, 2, link=len(self.sections) + 1, entry_size=24)
        return self.add(".strtab", strings, 3)

    def __bytes__(self):
        data = bytearray(super().__bytes__())
        address, size = self.index
        data[56:58] = pack("<H", 2)
        data[64:120] = pack("<II6Q", 1, 5, 0, BASE, BASE, self.size, self.size, 8)
        data[120:176] = pack("<II6Q", 0x6474E550, 4, address - BASE, address, address, size, size, 4)
        return bytes(data)
