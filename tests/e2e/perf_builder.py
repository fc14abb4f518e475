"""Builds perf.data files and jitdumps. Times are in milliseconds after START."""

from struct import pack

START, PID = 5_000_000_000, 100
IP, TID, TIME, CHAIN, PERIOD, REGISTERS, STACK, IDENTIFIER = 1, 2, 4, 0x20, 0x100, 0x1000, 0x2000, 0x10000
KERNEL = 0xFFFFFFFF81000000
CPU_CLOCK, TASK_CLOCK, PAGE_FAULTS, SWITCHES, CYCLES = (1, 0), (1, 1), (1, 2), (1, 3), (0, 0)
JIT_MEMORY = "/memfd:doublemapper (deleted)"


def ticks(time):
    return 0 if time is None else START + round(time * 1e6)


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def record(kind, body=b"", misc=0):
    return pack("<IHH", kind, misc, 8 + len(body)) + body


def stored_block(data):
    """A zstd block that holds its bytes as they are, and is not the last."""
    return (len(data) << 3).to_bytes(3, "little") + data


ZSTD_START = bytes.fromhex("28b52ffd0038")


class PerfData:
    """`packing` is the kind of the compressed records. `started` is the Unix time of START, in ns."""

    extension = ".data"

    def __init__(self, events=(CPU_CLOCK,), pipe=False, packing=None, monotonic=False, started=None):
        self.events, self.pipe, self.packing = events, pipe, packing
        self.monotonic, self.started = monotonic, started
        self.closed, self.has_switches = True, False
        self.records, self.build_ids, self.names = [], {}, None

    def add(self, kind, body, time, pid, tid=None, misc=0):
        self.records.append(record(kind, body + pack("<IIQQ", pid, tid or pid, ticks(time), 1), misc))

    def sample(self, time, *user, kernel=(), pid=PID, tid=None, period=1_000_000, event=0):
        chain = ([2**64 - 128, *kernel] if kernel else []) + ([2**64 - 512, *user] if user else [])
        body = pack("<QQIIQQ", event + 1, (*kernel, *user)[0], pid, tid or pid, ticks(time), period)
        self.records.append(
            record(9, body + pack(f"<{len(chain) + 1}Q", len(chain), *chain), 1 if kernel else 2)
        )

    def map(self, time, start, size, path, pid=PID, offset=0, inode=0, protection=5):
        body = pack("<IIQQQIIQQII", pid, pid, start, size, offset, 8, 1, inode, 0, protection, 2)
        self.add(10, body + padded(path), time, pid, misc=2)

    def map_kernel(self):
        body = pack("<iIQQQ", -1, 0, KERNEL, 0x1000000, KERNEL) + padded("[kernel.kallsyms]_text")
        self.add(1, body, None, 0, misc=1)

    def name(self, time, name, pid=PID, tid=None, is_exec=False):
        self.add(3, pack("<II", pid, tid or pid) + padded(name), time, pid, tid, is_exec << 13)

    def fork(self, time, pid, tid=None, parent=PID):
        self.add(7, pack("<IIIIQ", pid, parent, tid or pid, parent, ticks(time)), time, parent)

    def exit(self, time, pid=PID, tid=None):
        self.add(4, pack("<IIIIQ", pid, 1, tid or pid, 1, ticks(time)), time, pid, tid)

    def switch(self, time, out, preempted=False, tid=PID):
        self.has_switches = True
        self.add(14, b"", time, PID, tid, out << 13 | preempted << 14)

    def lose(self, time, count):
        self.add(2, pack("<QQ", 1, count), time, PID)

    def end_round(self):
        self.records.append(record(68))

    def attributes(self, event):
        flags = 1 << 18 | self.monotonic << 25 | self.has_switches << 26
        fields = IP | TID | TIME | CHAIN | PERIOD | IDENTIFIER
        start = pack("<IIQQQQQ", event[0], 128, event[1], 1_000_000, fields, 0, flags)
        return (start + bytes(44) + pack("<I", self.monotonic)).ljust(128, b"\0")

    def features(self):
        ids = [
            record(0, pack("<i20sB3x", -1, value, len(value)) + padded(path), 1 << 15 | 2)
            for path, value in self.build_ids.items()
        ]
        features = {2: b"".join(ids), 6: pack("<I", 8) + padded("x86_64"), 7: pack("<II", 4, 4)}
        if self.names:
            features[12] = pack("<II", len(self.events), 128) + b"".join(
                self.attributes(event) + pack("<II", 0, len(padded(name))) + padded(name)
                for event, name in zip(self.events, self.names)
            )
        if self.started:
            features[29] = pack("<IIQQ", 1, 1, self.started, START)
        return features

    def data(self):
        data = b"".join(self.records)
        if not self.packing:
            return data
        # Records do not end where the pieces do.
        pieces = [stored_block(data[at : at + 100]) for at in range(0, len(data), 100)]
        pieces[0] = ZSTD_START + pieces[0]
        if self.packing == 83:
            pieces = [pack("<Q", len(piece)) + piece + bytes(-len(piece) % 8) for piece in pieces]
        return b"".join(record(self.packing, piece) for piece in pieces)

    @property
    def data_offset(self):
        return 104 + 152 * len(self.events)

    def __bytes__(self):
        data, features, count = self.data(), self.features(), len(self.events)
        if self.pipe:
            start = [
                record(64, self.attributes(event) + pack("<Q", i + 1)) for i, event in enumerate(self.events)
            ]
            start += [record(80, pack("<Q", number) + body) for number, body in features.items()]
            return b"PERFILE2" + pack("<Q", 16) + b"".join(start) + data
        sections = (104 + 8 * count, 144 * count, self.data_offset, len(data) * self.closed, 0, 0)
        start = b"PERFILE2" + pack("<9Q24x", 104, 144, *sections, sum(1 << number for number in features))
        start += pack(f"<{count}Q", *range(1, count + 1))
        start += b"".join(
            self.attributes(event) + pack("<QQ", 104 + 8 * i, 8) for i, event in enumerate(self.events)
        )
        table, offset = b"", len(start) + len(data) + 16 * len(features)
        for body in features.values():
            table += pack("<QQ", offset, len(body))
            offset += len(body)
        return start + data + (table + b"".join(features.values())) * self.closed


def jitdump(loads, pid=PID, flags=0):
    """Each load is (time, start, size, name)."""
    data = pack("<4sIIIIIQQ", b"DTiJ", 1, 40, 62, 0, pid, START, flags)
    for number, (time, start, size, name) in enumerate(loads):
        body = pack("<IIQQQQ", pid, pid, start, start, size, number) + name.encode() + bytes(1 + size)
        data += pack("<IIQ", 0, 16 + len(body), ticks(time)) + body
    return data
