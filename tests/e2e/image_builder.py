"""Builds small ReadyToRun images and PDB containers, for what no installed file shows."""

from struct import pack, unpack_from

MACHINES = {"x86": 0x14C, "arm": 0x1C4, "x64": 0x8664, "arm64": 0xAA64}
LINUX, MACOS = 0x7B79, 0x4644
CODE, DATA, IMAGE_SIZE, PREFERRED_BASE = 0x1000, 0x40000, 0x50000, 0x10000000
GUID = bytes(range(1, 17))
VOID_METHOD = b"\0\0\1"
MSF_MAGIC = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0"


def padded(data, unit=4):
    return data + bytes(-len(data) % unit)


def native(value):
    """ReadyToRun's variable-length integer, in its longest form."""
    return pack("<Bi", 15, value)


class Metadata:
    def __init__(self, name="App.dll", mvid=GUID):
        self.strings, self.blobs, self.mvid = b"\0", b"\0", mvid
        self.tables = {0: [pack("<5H", 0, self.string(name), 1, 0, 0)]}

    def string(self, text):
        self.strings += text.encode() + b"\0"
        return len(self.strings) - len(text.encode()) - 1

    def blob(self, data):
        self.blobs += pack(">H", 0x8000 | len(data)) + data
        return len(self.blobs) - len(data) - 2

    def add(self, table, layout, *cells):
        self.tables.setdefault(table, []).append(pack("<" + layout, *cells))
        return len(self.tables[table])

    def type(self, namespace, name, inside=0):
        """Later methods belong to it."""
        row = self.add(
            2, "I5H", 0, self.string(name), self.string(namespace), 0, 1, len(self.tables.get(6, ())) + 1
        )
        if inside:
            self.add(0x29, "2H", row, inside)
        return row

    def method(self, name, signature=VOID_METHOD):
        return self.add(6, "I5H", 0, 0, 0, self.string(name), self.blob(signature), 1)

    def type_ref(self, namespace, name, inside=0):
        return self.add(1, "3H", inside << 2 | 3 if inside else 6, self.string(name), self.string(namespace))

    def member_ref(self, name, signature=VOID_METHOD):
        return self.add(0x0A, "3H", 9, self.string(name), self.blob(signature))

    def type_spec(self, signature):
        return self.add(0x1B, "H", self.blob(signature))

    def assembly_ref(self, name):
        return self.add(0x23, "4HI4H", 1, 0, 0, 0, 0, 0, self.string(name), 0, 0)

    def __bytes__(self):
        order = sorted(self.tables)
        tables = pack("<I4BQQ", 0, 2, 0, 0, 1, sum(1 << table for table in order), 0)
        tables += b"".join(pack("<I", len(self.tables[table])) for table in order)
        tables += b"".join(row for table in order for row in self.tables[table])
        streams = {b"#~": tables, b"#Strings": self.strings, b"#Blob": self.blobs, b"#GUID": self.mvid}
        head, body = b"BSJB" + pack("<HHII4sHH", 1, 1, 0, 4, b"v4", 0, len(streams)), b""
        start = len(head) + sum(8 + len(padded(name + b"\0")) for name in streams)
        for name, content in streams.items():
            head += pack("<II", start + len(body), len(content)) + padded(name + b"\0")
            body += padded(content)
        return head + body


def sparse_array(elements):
    """{index: bytes}"""

    def tree(low, size):
        if size == 1:
            return elements[low]
        halves = [at for at in (low, low + size // 2) if any(at <= i < at + size // 2 for i in elements)]
        children = [tree(at, size // 2) for at in halves]
        if halves == [low]:
            return native(1) + children[0]
        if len(halves) == 1:
            return native(5 << 2 | 2) + children[0]
        return native(5 + len(children[0]) << 2 | 3) + b"".join(children) if halves else native(16 << 2)

    count = max(elements, default=-1) + 1
    blocks = [tree(low, 16) for low in range(0, count, 16)]
    offsets = [4 * len(blocks) + sum(map(len, blocks[:i])) for i in range(len(blocks))]
    return native(count << 2 | 2) + pack(f"<{len(offsets)}I", *offsets) + b"".join(blocks)


def hash_table(values):
    entries = b""
    for i in range(len(values)):
        entries += b"\0" + native(6 * (len(values) - i) - 1 + sum(map(len, values[:i])))
    return b"\2" + pack("<II", 8, 8 + len(entries)) + entries + b"".join(values)


class Image:
    def __init__(self, machine="x64", mark=0, version=9, metadata=None):
        self.machine, self.mark, self.version = machine, mark, version
        self.metadata = metadata or Metadata()
        self.code, self.data = b"", bytes(8)
        self.functions, self.entries, self.instances, self.with_handlers = [], {}, [], []
        self.sections, self.debug, self.directories = {}, [], {}
        self.native_magic, self.is_managed, self.flags = b"RTR\0", True, 0

    def store(self, content):
        """Adds data, and gives its RVA and size."""
        self.data = padded(self.data) + bytes(content)
        return DATA + len(self.data) - len(bytes(content)), len(bytes(content))

    def function(self, code, unwind=None):
        """Adds a runtime function of these bytes or of this size, and gives its index."""
        code = b"\x90" * code if isinstance(code, int) else code
        rva, size = CODE + len(self.code), len(code)
        self.code = padded(self.code + code, 16)
        if self.machine == "x64":
            entry = pack("<3I", rva, rva + size, self.store(unwind or b"\1\0\0\0")[0])
        elif self.machine == "arm64":
            entry = pack("<2I", rva, self.store(pack("<I", size // 4 | 1 << 27))[0])
        else:
            length = bytes([0x80 | size >> 7, size & 0x7F] if size >= 0x80 else [size]) + b"\xa5\x3c\x01"
            entry = pack("<2I", rva, self.store(unwind or length)[0])
        self.functions.append(entry)
        return len(self.functions) - 1

    def rva(self, function):
        return unpack_from("<I", self.functions[function])[0]

    def method(self, name, code=32, funclets=(), signature=VOID_METHOD, unwind=None):
        if 2 not in self.metadata.tables:
            self.metadata.type("Shop", "Cart")
        function = self.function(code, unwind)
        self.entries[self.metadata.method(name, signature) - 1] = native(function << 1)
        if [self.function(funclet) for funclet in funclets]:
            self.with_handlers.append(self.rva(function))
        return function

    def instance(self, signature, code=32):
        self.instances.append(signature + native(self.function(code) << 2 | 1))

    def symbol_file(self, path, guid=GUID, age=1, kind=2, minor=0):
        record = (b"RSDS" if kind == 2 else b"R2RM") + guid + pack("<I", age) + path.encode() + b"\0"
        self.debug.append(pack("<IIHH4I", 0, 0, 0, minor, kind, len(record), self.store(record)[0], 0))

    def cli_header(self):
        sections = {
            102: b"".join(self.functions),
            103: sparse_array(self.entries),
            104: b"".join(pack("<II", rva, 0) for rva in [*self.with_handlers, 2**32 - 1]),
            109: hash_table(self.instances),
            **self.sections,
        }
        header = (self.native_magic or b"") + pack("<HHII", self.version, 0, self.flags, len(sections))
        header += b"".join(pack("<3I", kind, *self.store(sections[kind])) for kind in sorted(sections))
        native_header = self.store(header) if self.native_magic else (0, 0)
        return pack("<IHHII48xII", 72, 2, 5, *self.store(self.metadata), *native_header)

    def __bytes__(self):
        before = self.data
        directories = {6: self.store(b"".join(self.debug)), **self.directories}
        if self.is_managed:
            directories[14] = self.store(self.cli_header())
        data, self.data = self.data, before
        if self.machine in ("x86", "arm"):
            optional = pack("<H26xI24xI32xI", 0x10B, PREFERRED_BASE, IMAGE_SIZE, 16)
        else:
            optional = pack("<H22xQ24xI48xI", 0x20B, PREFERRED_BASE, IMAGE_SIZE, 16)
        optional += b"".join(pack("<II", *directories.get(i, (0, 0))) for i in range(16))
        head = b"MZ" + pack("<58xI", 64) + b"PE\0\0"
        head += (
            pack("<HHI8xHH", MACHINES[self.machine] ^ self.mark, 2, 0x5EED, len(optional), 0x2022) + optional
        )
        head += pack("<8s4I12xI", b".text", len(self.code), CODE, len(self.code), 512, 0x60000020)
        head += pack("<8s4I12xI", b".data", len(data), DATA, len(data), 512 + len(self.code), 0x40000040)
        return padded(head, 512) + self.code + data


def read_msf(data):
    block, _, _, size, _, root = unpack_from("<6I", data, 32)

    def gather(numbers, at, size):
        count = -(-size // block)
        blocks = unpack_from(f"<{count}I", numbers, at)
        return b"".join(data[n * block : (n + 1) * block] for n in blocks)[:size], at + 4 * count

    directory, _ = gather(data, root * block, size)
    (count,) = unpack_from("<I", directory)
    streams, at = [], 4 + 4 * count
    for size in unpack_from(f"<{count}I", directory, 4):
        stream, at = gather(directory, at, size % (2**32 - 1))
        streams.append(bytearray(stream))
    return streams


def write_msf(streams, block=512):
    """Each stream's blocks are in reverse order, so that none follows its predecessor."""
    blocks = [b""] * 3

    def scatter(content):
        parts = [padded(bytes(content[at : at + block]), block) for at in range(0, len(content), block)]
        blocks.extend(reversed(parts))
        return pack(f"<{len(parts)}I", *(len(blocks) - 1 - i for i in range(len(parts))))

    directory = pack(f"<{len(streams) + 1}I", len(streams), *map(len, streams)) + b"".join(
        map(scatter, streams)
    )
    root = scatter(scatter(directory))
    header = MSF_MAGIC + pack("<5I", block, 1, len(blocks), len(directory), 0) + root
    return padded(header, 3 * block) + b"".join(blocks)


def set_extra_stream(streams, place, content):
    """The list of these streams is the last 22 bytes of the DBI stream."""
    streams[3][len(streams[3]) - 22 + 2 * place : len(streams[3]) - 20 + 2 * place or None] = pack(
        "<H", len(streams)
    )
    streams.append(content)
