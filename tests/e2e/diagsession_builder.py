"""Builds Visual Studio's .diagsession in both its forms."""

import re
import zlib
from struct import pack

END, FREE = 0xFFFFFFFE, 0xFFFFFFFF
RESOURCE = "B605F219-C76C-43B0-AC93-E3A4E37C3E35"
METADATA = f"""<Package xmlns="urn:diagnosticshub-package-metadata-2-1"><Content>
<Resource Type="DiagnosticsHub.Resource.EtlFile" Name="sc.user_aux.etl"
 ResourcePackageUriPrefix="{RESOURCE}" />
</Content></Package>""".encode()
HEAP_SNAPSHOT = b"\x14\0\0\0!FastSerialization.1\4\4\1" + bytes(5000)


def package_files(etl):
    return {
        "[Content_Types].xml": b"<Types />",
        "metadata.xml": METADATA,
        f"{RESOURCE}/sc.user_aux.etl": etl,
        "heap/snapshot.gcdump": HEAP_SNAPSHOT,
    }


def xpress_huffman(content):
    """Every symbol has 9 bits, and a match repeats the byte before it."""
    out = bytearray(b"\x99" * 256 + bytes(4))
    slots, waiting = [256, 258], ""

    def put(bits):
        nonlocal waiting
        waiting += bits
        while len(waiting) > 16:
            at = slots.pop(0)
            out[at : at + 2], waiting = pack("<H", int(waiting[:16], 2)), waiting[16:]
            slots.append(len(out))
            out.extend(bytes(2))

    for run in re.finditer(rb"(.)(\1{3,})?", content, re.DOTALL):
        put(f"{run[1][0]:09b}")
        if run[2]:
            extra = len(run[2]) - 3
            put(f"{256 + min(extra, 15):09b}")
            if extra >= 15:
                out.extend(bytes([extra - 15]) if extra < 270 else pack("<BH", 255, extra))
    put("0" * 16)
    return bytes(out)


def resource(content, chunks_in_group=3):
    """Every other chunk is stored as it is."""
    out, group_size = b"", 65536 * chunks_in_group
    for start in range(0, len(content), group_size):
        group, chunks = content[start : start + group_size], b""
        for at in range(0, len(group), 65536):
            chunk = group[at : at + 65536]
            stored = chunk if at // 65536 % 2 else xpress_huffman(chunk)
            chunks += pack("<4I", zlib.crc32(chunk), len(chunk), zlib.crc32(stored), len(stored)) + stored
        out += pack("<II", len(group), len(chunks)) + chunks
    return out


def compound_file(streams, sector_bits=9):
    """Each stream's sectors lie in reverse, so that the table must be followed. None may be under 4 KiB."""
    size = 1 << sector_bits
    sectors, table = [], []

    def store(content):
        following = END
        for at in reversed(range(0, len(content), size)):
            table.append(following)
            following = len(sectors)
            sectors.append(content[at : at + size].ljust(size, b"\0"))
        return following

    def entry(name, kind, start, length, right, child):
        wide = name.encode("utf-16-le") + bytes(2)
        return pack("<64sHBB3I36xIQ", wide, len(wide), kind, 1, FREE, right, child, start, length)

    directory = entry("Root Entry", 5, END, 0, FREE, 1)
    for i, content in enumerate(streams, 1):
        directory += entry(
            f"E{i}", 2, store(content), len(content), i + 1 if i < len(streams) else FREE, FREE
        )
    first = store(directory)
    per_sector = size // 4
    count = len(table) // (per_sector - 2) + 1
    numbers = list(range(len(sectors), len(sectors) + count))
    table += [0xFFFFFFFD] * count
    table += [FREE] * (count * per_sector - len(table))
    sectors.append(pack(f"<{len(table)}I", *table))

    def listing(part, length):
        return pack(f"<{length}I", *part, *[FREE] * (length - len(part)))

    more = numbers[109:]
    if more:
        sectors.append(listing(more, per_sector - 1) + pack("<I", END))
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(16)
    header += pack("<5H10x", 0x3E, 3 if size == 512 else 4, 0xFFFE, sector_bits, 6)
    header += pack("<8I", count, first, 0, 4096, END, 0, numbers[-1] + 1 if more else END, bool(more))
    return (header + listing(numbers[:109], 109)).ljust(size, b"\0") + b"".join(sectors)
