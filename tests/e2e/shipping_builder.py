"""Builds small single-file programs and composite ReadyToRun images."""

import hashlib
import zlib
from struct import pack

from image_builder import Image, Metadata, native, padded, sparse_array
from nettrace_builder import varuint

MARKER = hashlib.sha256(b".net core bundle\n").digest()
COMPONENT_FLAG = 0x20


def host(system, data):
    """A program of that system whose only writable part is the data."""
    if system == "linux":
        header = pack("<4sBBB9xHHI3QI6H", b"\x7fELF", 2, 1, 1, 3, 62, 1, 0, 64, 0, 0, 64, 56, 1, 64, 0, 0)
        header += pack("<II6Q", 1, 6, 512, 512, 512, len(data), len(data), 0x1000)
    elif system == "macos":
        header = pack("<8I", 0xFEEDFACF, 0x100000C, 0, 2, 1, 72, 0, 0)
        header += pack("<II16s4Q16x", 0x19, 72, b"__DATA", 512, len(data), 512, len(data))
    else:
        optional = pack("<H54xI48xI128x", 0x20B, 0x2000, 16)
        header = b"MZ" + pack("<58xI4sHH12xHH", 64, b"PE", 0x8664, 1, len(optional), 0x22) + optional
        header += pack("<8s4I12xI", b".data", len(data), 0x1000, len(data), 512, 0xC0000040)
    return padded(header, 512) + data


class Bundle:
    """`start` is where the first file lies. A search passes over programs of less than 32 kB."""

    def __init__(self, files, compressed=False, system="linux", version=6, start=0x8000):
        self.files, self.compressed, self.system = files, compressed, system
        self.version, self.start = version, start

    def __bytes__(self):
        body, entries = b"", b""
        for name, content in self.files.items():
            stored = zlib.compress(bytes(content), wbits=-15) if self.compressed else bytes(content)
            entries += pack("<QQ", self.start + len(body), len(bytes(content)))
            entries += pack("<Q", self.compressed * len(stored)) if self.version >= 6 else b""
            entries += b"\1" + varuint(len(name.encode())) + name.encode()
            body = padded(body + stored, 64)
        header = pack("<3I", self.version, 0, len(self.files)) + b"\2id" + bytes(40 * (self.version > 1))
        program = host(self.system, pack("<Q", self.start + len(body)) + MARKER)
        return program.ljust(self.start, b"\0") + body + header + entries


class Composite:
    """`image` has the code, and `components` the DLLs, by their files' names."""

    def __init__(self, name="App.r2r.dll", version=9):
        self.name, self.image, self.manifest = name, Image(version=version), Metadata(name)
        self.components, self.headers, self.mvids, self.starts = {}, b"", b"", {}

    def add(self, assembly, methods, mvid, code=32):
        """An assembly with one type of its own name."""
        component, entries = Image(metadata=Metadata(f"{assembly}.dll", mvid)), {}
        component.metadata.type("Shop", assembly)
        component.flags, component.sections[116] = COMPONENT_FLAG, self.name.encode() + b"\0"
        component.symbol_file(f"/build/{assembly}.pdb", mvid)
        for method in methods:
            function = self.image.function(code)
            entries[component.metadata.method(method) - 1] = native(function << 1)
            self.starts[method] = self.image.rva(function)
        header = pack("<5I", COMPONENT_FLAG, 1, 103, *self.image.store(sparse_array(entries)))
        self.headers += pack("<8x2I", *self.image.store(header))
        self.mvids += mvid
        self.manifest.assembly_ref(assembly)
        self.components[f"{assembly}.dll"] = component

    def files(self):
        image = self.image
        image.sections.update({112: bytes(self.manifest), 115: self.headers, 118: self.mvids})
        return {self.name: image, **self.components}
