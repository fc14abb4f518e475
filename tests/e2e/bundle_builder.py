"""Builds and takes apart the files that hold several processes' traces."""

from struct import pack, unpack_from
from zlib import crc32

START = b"JitstackBundle\0\1"


def piece(part, offset=0, data=b"", replaced=0):
    header = b"\xa7Pc\n" + pack("<IIQQ", part, replaced, offset, len(data))
    return header + pack("<I", crc32(header)) + data


END = piece(0)


def interleave(traces, size=100):
    """The pieces of these traces, in turns."""
    parts = [bytes(trace) for trace in traces]
    return [
        piece(number, at, data[at : at + size])
        for at in range(0, max(map(len, parts)), size)
        for number, data in enumerate(parts, 1)
        if at < len(data)
    ]


def bundle(*traces):
    return START + b"".join(interleave(traces)) + END


def parts_of(data):
    """The traces of a sound bundle."""
    assert data.startswith(START)
    parts, at = {}, len(START)
    while at < len(data):
        number, replaced, _, size = unpack_from("<IIQQ", data, at + 4)
        parts.pop(replaced, None)
        parts[number] = parts.get(number, b"") + data[at + 32 : at + 32 + size]
        at += 32 + size
    return [part for number, part in parts.items() if number]
