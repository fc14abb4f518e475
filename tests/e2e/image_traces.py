"""Takes from a nettrace file (format 4) what the image tests compare with, sharing no code with jitstack."""

import lzma
from collections import Counter, namedtuple
from struct import unpack_from

from clr import DYNAMIC, JITTED, RUNDOWN, RUNTIME
from nettrace_builder import SAMPLER

Method = namedtuple("Method", "module start size token flags names")


def varuint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def strings(data, at, count):
    """Some UTF-16 strings, and the offset after them."""
    found = []
    for _ in range(count):
        end = at
        while data[end] or data[end + 1]:
            end += 2
        found.append(data[at:end].decode("utf-16-le"))
        at = end + 2
    return tuple(found), at


def blocks(data):
    at = 102  # after the file's header and its Trace object
    while at + 40 < len(data) and data[at] == 5:
        (length,) = unpack_from("<I", data, at + 11)
        name = data[at + 15 : at + 15 + length].decode()
        (size,) = unpack_from("<I", data, at + 16 + length)
        at = (at + 20 + length + 3) // 4 * 4
        if at + size > len(data):  # it is cut off
            return
        yield name, data[at : at + size]
        at += size + 1


def rows(block):
    """(metadata id, stack id, payload) for each event with a compressed header."""
    (at,) = unpack_from("<H", block)
    type_id = stack = size = 0
    while at < len(block):
        flags, at = block[at], at + 1
        if flags & 0x01:
            type_id, at = varuint(block, at)
        for _ in range(3 * bool(flags & 0x02) + bool(flags & 0x04)):
            _, at = varuint(block, at)
        if flags & 0x08:
            stack, at = varuint(block, at)
        _, at = varuint(block, at)
        at += 16 * bool(flags & 0x10) + 16 * bool(flags & 0x20)
        if flags & 0x80:
            size, at = varuint(block, at)
        yield type_id, stack, block[at : at + size]
        at += size


class Trace:
    def __init__(self, path):
        self.methods, self.entries, self.modules, self.samples = [], [], {}, Counter()
        types, stacks = {}, {}
        data = path.read_bytes()
        for name, block in blocks(lzma.decompress(data) if path.suffix == ".xz" else data):
            if name == "StackBlock":
                first, count = unpack_from("<II", block)
                at = 8
                for number in range(first, first + count):
                    (size,) = unpack_from("<I", block, at)
                    stacks[number] = unpack_from(f"<{size // 8}Q", block, at + 4)
                    at += 4 + size
            elif name == "MetadataBlock":
                for _, _, payload in rows(block):
                    (provider,), at = strings(payload, 4, 1)
                    types[unpack_from("<I", payload)[0]] = (provider, unpack_from("<I", payload, at)[0])
            elif name == "EventBlock":
                for type_id, stack, payload in rows(block):
                    self.add(types[type_id], stacks.get(stack, ()), payload)

    def add(self, kind, stack, payload):
        if kind == (SAMPLER, 0):
            self.samples[stack] += 1
        elif kind == (RUNDOWN, 144):
            self.methods.append(Method(*unpack_from("<QQIII", payload, 8), strings(payload, 36, 3)[0]))
        elif kind == (RUNDOWN, 154):
            (path,), _ = strings(payload, 24, 1)
            self.modules[unpack_from("<Q", payload)[0]] = path.replace("\\", "/").rsplit("/", 1)[-1]
        elif kind == (RUNTIME, 159):
            names, at = strings(payload, 8, 3)
            self.entries.append((unpack_from("<Q", payload, at)[0], names))

    def precompiled(self):
        """{file name: its methods in the rundown}"""
        found = {}
        for method in self.methods:
            if not method.flags & (JITTED | DYNAMIC) and method.module in self.modules:
                found.setdefault(self.modules[method.module], []).append(method)
        return found

    def return_addresses(self):
        return sorted({address for stack in self.samples for address in stack[1:]})
