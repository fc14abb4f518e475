"""Builds the zip files that Python's zipfile does not write."""

import zlib
from struct import pack

STORED, DEFLATE64 = 0, 9
ENCRYPTED, CHECKSUM_FOLLOWS = 1, 8


def without_matches(data, level=6):
    """Deflate and Deflate64 differ only in their matches."""
    packer = zlib.compressobj(level, wbits=-15, strategy=zlib.Z_HUFFMAN_ONLY)
    return packer.compress(data) + packer.flush()


def deflate64(steps):
    """One block with the fixed codes, of bytes and (length, distance) pairs. Returns it and its content."""
    bits, content = ["110"], bytearray()

    def extra(value, count):
        bits.append(f"{value:0{count}b}"[::-1][:count])

    for step in steps:
        if isinstance(step, bytes):
            bits += [f"{0x30 + byte:08b}" if byte < 144 else f"{0x100 + byte:09b}" for byte in step]
            content += step
            continue
        length, distance = step
        bits.append("11000101")  # symbol 285
        extra(length - 3, 16)
        count = max(0, (distance - 1).bit_length() - 2)
        bits.append(f"{2 * count + (distance - 1 >> count):05b}")
        extra((distance - 1) % 2**count, count)
        for _ in range(length):
            content.append(content[-distance])
    text = "".join(bits) + "0" * 7
    return int(text[::-1], 2).to_bytes((len(text) + 7) // 8, "little"), bytes(content)


def zip_of(*entries):
    """Each entry is (name, content, method, packed, flags)."""
    data = directory = b""
    for name, content, method, packed, flags in entries:
        sizes = pack("<III", zlib.crc32(content), len(packed), len(content))
        start, name = pack("<HHHI", 21, flags, method, 0x210000), name.encode()
        directory += b"PK\1\2\x15\0" + start + sizes + pack("<HHHHHII", len(name), 0, 0, 0, 0, 0, len(data))
        directory += name
        follows = flags & CHECKSUM_FOLLOWS
        data += b"PK\3\4" + start + (bytes(12) if follows else sizes) + pack("<HH", len(name), 0) + name
        data += packed + (b"PK\7\x08" + sizes if follows else b"")
    count = len(entries)
    return data + directory + b"PK\5\6" + pack("<HHHHIIH", 0, 0, count, count, len(directory), len(data), 0)
