"""Builds small ETL files. Times are in milliseconds from the start."""

from struct import pack
from uuid import UUID

from clr import RUNDOWN, RUNTIME, ClrEvents, utf16

GUIDS = {
    RUNTIME: "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4",
    RUNDOWN: "a669021c-c450-4609-a035-5af59af4df18",
}
OTHER_PROVIDER = "11111111-2222-3333-4444-555555555555"
IMAGE_ID = "b3e675d7-2554-4f18-830b-2762732560de"
KERNEL = 0xFFFFF80000000000
START, END, DC_START, DC_END = 1, 2, 3, 4
NAME_CREATED, NAME_DELETED, NAME_RUNDOWN = 32, 35, 36
PID, TID = 100, 101
BOOT = 133_000_000_000_000_000
UPTIME_SECONDS = 1000


def padded(data):
    return data + bytes(-len(data) % 8)


def compress(data):
    """Plain LZ77, using only literals and matches of 8 bytes."""
    out, items = b"", []
    at = 0
    while at < len(data):
        source = data.rfind(data[at : at + 8], max(0, at - 8192), at) if at + 8 <= len(data) else -1
        items.append(pack("<H", (at - source - 1) << 3 | 8 - 3) if source >= 0 else data[at : at + 1])
        at += 8 if source >= 0 else 1
    for first in range(0, len(items) + 1, 32):
        group = items[first : first + 32]
        flags = sum((i >= len(group) or len(group[i]) == 2) << (31 - i) for i in range(32))
        out += pack("<I", flags) + b"".join(group)
    return out


class Etl(ClrEvents):
    extension = ".etl"

    def __init__(self, pointer=8, clock=1, compressed=False, boot=BOOT, buffer_size=4096):
        self.pointer, self.clock, self.compressed, self.boot = pointer, clock, compressed, boot
        self.buffer_size = buffer_size
        self.frequency = {1: 10_000_000, 2: 10_000_000, 3: 2_000_000_000}[clock]
        self.start_filetime = boot + UPTIME_SECONDS * 10**7
        self.mode, self.events_lost, self.closed, self.max_size = 1, 0, True, 0
        self.events, self.duration, self.processors = [], 100_000, 4

    def ticks(self, time):
        start = self.start_filetime if self.clock == 2 else UPTIME_SECONDS * self.frequency
        return start + round(time * self.frequency / 1000)

    def pointers(self, *values, size=None):
        return b"".join(value.to_bytes(size or self.pointer, "little") for value in values)

    def add(self, time, record, cpu=0):
        self.events.append((time, cpu, record))

    def kernel_record(self, time, group, opcode, payload, version=2, kind="system", counters=0):
        number = {"system": 1, "compact": 3, "perfinfo": 16}[kind] + (self.pointer == 8)
        rest = (b"" if kind == "perfinfo" else pack("<II", 9, 8)) + pack("<Q", self.ticks(time))
        rest += bytes(8 * (kind == "system") + 8 * counters) + payload
        return pack("<HBBHBB", version | counters << 8, number, 0xC0, 8 + len(rest), opcode, group) + rest

    def kernel(self, time, *fields, cpu=0, **options):
        self.add(time, self.kernel_record(time, *fields, **options), cpu)

    def classic(self, time, guid, opcode, payload, version=0, instance=False, pid=PID):
        number = {4: 10, 8: 20}[self.pointer] + instance
        rest = pack("<BBHIIQ", opcode, 0, version, TID, pid, self.ticks(time)) + UUID(guid).bytes_le
        rest += bytes(32 if instance else 8) + payload
        self.add(time, pack("<HBB", 4 + len(rest), number, 0xC0) + rest)

    def event(self, time, guid=OTHER_PROVIDER, id=1, version=0, payload=b"", **where):
        """An event with an EVENT_HEADER. `items` is its extended data, {kind: bytes}."""
        pointer, items = where.get("pointer", self.pointer), dict(where.get("items", {}))
        if "stack" in where:
            items[5 if pointer == 4 else 6] = bytes(8) + self.pointers(*where["stack"], size=pointer)
        rest = pack("<HHIIQ", bool(items), 0, where.get("tid", TID), where.get("pid", PID), self.ticks(time))
        rest += (
            UUID(guid).bytes_le
            + pack("<HBBBBHQ", id, version, 0, 4, where.get("opcode", 0), 0, 0)
            + bytes(8)
            + where.get("activity", bytes(16))
        )
        for i, (kind, data) in enumerate(items.items()):
            rest += pack("<HHHH", 8 + len(padded(data)), kind, i + 1 < len(items), len(data)) + padded(data)
        rest += payload
        self.add(time, pack("<HBB", 4 + len(rest), 18 + (pointer == 8), 0xC0) + rest, where.get("cpu", 0))

    def clr(self, time, provider, id, version, payload, **where):
        self.event(time, GUIDS[provider], id, version, payload, **where)

    def clr_stack(self, time, frames, **where):
        addresses = self.pointers(*frames, size=where.get("pointer"))
        self.clr(time, RUNTIME, 82, 0, pack("<II", 0, len(frames)) + addresses, **where)

    def process(self, time, opcode=DC_START, pid=PID, name="App.exe", parent=4, key=None):
        payload = self.pointers(key or pid * 16) + pack("<IIII", pid, parent, 1, 0) + self.pointers(0)
        self.kernel(time, 3, opcode, payload + bytes(4) + name.encode() + b"\0" + utf16(name), version=3)

    def thread(self, time, opcode=DC_START, pid=PID, tid=TID):
        self.kernel(time, 5, opcode, pack("<II", pid, tid) + self.pointers(*[0] * 7) + bytes(8), version=3)

    def image(self, time, path, base, opcode=DC_START, pid=PID, size=0x10000, timestamp=0):
        payload = (
            self.pointers(base, size) + pack("<IIII", pid, 0, timestamp, 0) + self.pointers(0) + bytes(16)
        )
        self.kernel(time, 3 if opcode == 10 else 0x14, opcode, payload + utf16(path))

    def image_pdb(self, time, base, guid, path, age=1):
        payload = self.pointers(base) + pack("<I", PID) + guid + pack("<I", age) + path.encode() + b"\0"
        self.classic(time, IMAGE_ID, 36, payload)

    def switch(self, time, old, new, cpu=0, reason=6, state=5, version=2):
        """By default, the old thread begins to wait for a handle."""
        payload = pack("<II4xBBBx", new, old, reason, 1, state) + bytes({1: 0, 5: 12}.get(version, 8))
        self.kernel(time, 5, 36, payload, version=version, kind="perfinfo", cpu=cpu)

    def ready(self, time, tid, cpu=0, by_interrupt=False):
        self.kernel(time, 5, 50, pack("<I2xBx", tid, by_interrupt), kind="perfinfo", cpu=cpu)

    def disk_start(self, time, request, tid=TID):
        self.kernel(time, 1, 12, self.pointers(request) + pack("<I", tid), version=3)

    def disk_read(self, time, request, key, tid=TID):
        payload = pack("<4IQ", 0, 0, 4096, 0, 0) + self.pointers(key, request) + pack("<QI", 1000, tid)
        self.kernel(time, 1, 10, payload, version=3, kind="perfinfo")

    def hard_fault(self, time, since, key, tid=TID):
        payload = pack("<QQ", self.ticks(since), 0) + self.pointers(0x1000, key) + pack("<II", tid, 4096)
        self.kernel(time, 2, 32, payload, kind="perfinfo")

    def file_name(self, time, opcode, key, name):
        self.kernel(time, 4, opcode, self.pointers(key) + utf16(name))

    def bare_sample(self, time, address, tid=TID, flags=0, **options):
        options.setdefault("kind", "perfinfo")
        self.kernel(time, 0x0F, 46, self.pointers(address) + pack("<IHBB", tid, 1, flags, 0), **options)

    def stack(self, time, owner_time, words, opcode=32, pid=PID, tid=TID, cpu=0):
        payload = pack("<QII", self.ticks(owner_time), pid, tid) + self.pointers(*words)
        self.kernel(time, 0x18, opcode, payload, kind="perfinfo", cpu=cpu)

    def define_key(self, time, key, frames, opcode=35):
        self.kernel(time, 0x18, opcode, self.pointers(key, *frames), kind="perfinfo")

    def sample(self, time, *frames, pid=PID, tid=TID, cpu=0):
        """Frames are leaf first."""
        self.bare_sample(time, frames[0], tid, cpu=cpu)
        self.stack(time + 0.01, time, frames, pid=pid, tid=tid, cpu=cpu)

    def buffer(self, content, sequence, cpu):
        used = 72 + len(content)
        is_packed = self.compressed and sequence > 0
        body = compress(content) if is_packed else content.ljust(self.buffer_size - 72, b"\xff")
        flags, kind = 0x20 | 0x40 * is_packed, 4 * (sequence == 0)
        return pack("<II16xQ8xHHIIHH16x", 72 + len(body), used, sequence, cpu, 0, 3, used, flags, kind) + body

    def data_buffers(self):
        """Each is written when it is full, so a quiet processor's events come late in the file."""
        done, filling, sequence = [], {}, 0
        for _, cpu, record in sorted(self.events, key=lambda event: event[0]):
            if cpu in filling and 72 + len(filling[cpu][0]) + len(padded(record)) > self.buffer_size:
                done.append(self.buffer(*filling.pop(cpu), cpu))
            if cpu not in filling:
                sequence += 1
                filling[cpu] = [b"", sequence]
            filling[cpu][0] += padded(record)
        return done + [self.buffer(*state, cpu) for cpu, state in filling.items()]

    def assemble(self, buffers):
        end = (self.start_filetime + self.duration * 10**4) * self.closed
        layout, mode = ((2, 0), self.mode | 0x4000000) if self.compressed else ((1, 5), self.mode)
        header = pack("<IBBBBIIQ", self.buffer_size, 10, 0, *layout, 19045, self.processors, end)
        written = (1 + len(buffers)) * self.closed
        header += pack("<8I", 156250, self.max_size, mode, written, 1, self.pointer, self.events_lost, 2000)
        header += self.pointers(0, 0) + bytes(176)
        header += pack("<QQQII", self.boot, 10_000_000, self.start_filetime, self.clock, 0)
        first = padded(self.kernel_record(0, 0, 0, header + utf16("Test") + utf16("test.etl")))
        return self.buffer(first, 0, 0) + b"".join(buffers)

    def __bytes__(self):
        return self.assemble(self.data_buffers())


def app_trace(**options):
    """A trace in which process PID, with thread TID, is already running."""
    trace = Etl(**options)
    trace.process(0)
    trace.thread(0)
    return trace
