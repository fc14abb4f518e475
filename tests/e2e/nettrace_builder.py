"""Builds small EventPipe files of formats 3 to 6. Times are in milliseconds from the start."""

from collections import Counter
from struct import pack

from clr import ClrEvents, utf16

SAMPLER = "Microsoft-DotNETCore-SampleProfiler"
PID, TID = 100, 101
UPTIME_NS = 1000 * 10**9
BLOCK_KINDS = {
    "EventBlock": 2,
    "MetadataBlock": 3,
    "SPBlock": 4,
    "StackBlock": 5,
    "Threads": 6,
    "Remove": 7,
    "Labels": 8,
}


def varuint(value):
    out = b""
    while value >= 0x80:
        out += bytes([value & 0x7F | 0x80])
        value >>= 7
    return out + bytes([value])


def counted(text):
    return varuint(len(text.encode())) + text.encode()


def sized(data):
    return pack("<H", len(data)) + data


class Nettrace(ClrEvents):
    def __init__(self, version=4, pointer=8, compressed=True, pid=PID, day=5, frequency=10**9):
        self.version, self.pointer, self.compressed, self.pid = version, pointer, compressed, pid
        self.extension = ".netperf" if version == 3 else ".nettrace"
        self.closed = True
        self.types, self.threads, self.sequences = {}, {}, Counter()
        self.rows, self.stacks, self.stack_count, self.last_time = [], [], 0, 0
        clock = pack("<8HQQI", 2024, 3, 2, day, 12, 0, 0, 0, UPTIME_NS, frequency, pointer)
        if version == 6:
            keys = [counted("ProcessId") + counted(str(pid))] if pid else []
            content = clock + pack("<I", len(keys)) + b"".join(keys)
            self.data = b"Nettrace" + pack("<4I", 0, 6, 0, len(content) | 1 << 24) + content
        else:  # format 5 still calls itself 4
            self.data = b"Nettrace" * (version > 3) + pack("<I", 20) + b"!FastSerialization.1"
            self.data += (
                self.object_start("Trace", min(version, 4)) + clock + pack("<3I", pid, 2, 10**6) + b"\6"
            )

    def object_start(self, name, version):
        tags = b"\4\4\1" if self.version == 3 else b"\5\5\1"
        return tags + pack("<3I", version, version, len(name)) + name.encode() + b"\6"

    def block(self, name, content):
        if self.version == 6:
            self.data += pack("<I", len(content) | BLOCK_KINDS.get(name, 99) << 24) + content
        else:
            self.data += self.object_start(name, 1 if self.version == 3 else 2) + pack("<I", len(content))
            self.data += bytes(-len(self.data) % 4) + content + b"\6"

    def encode_rows(self, rows):
        """A row is (metadata id, sequence, thread, stack id or bytes, ticks, payload, label list)."""
        if self.version == 3:
            out = b""
            for type_id, _, thread, stack, ticks, payload, _ in rows:
                row = (
                    pack("<IIQ32xI", type_id, thread, ticks, len(payload))
                    + payload
                    + pack("<I", len(stack))
                    + stack
                )
                row += bytes(-len(row) % 4)
                out += pack("<I", len(row)) + row
            return out
        times = [row[4] for row in rows]
        out = pack("<HHQQ", 20, self.compressed, min(times), max(times))
        last_sequence = last_ticks = 0
        for type_id, sequence, thread, stack, ticks, payload, labels in rows:
            if self.compressed:
                fields = [
                    type_id,
                    (sequence - last_sequence - bool(type_id)) % 2**32,
                    thread,
                    0,
                    thread,
                    stack,
                ]
                fields += [(ticks - last_ticks) % 2**64] + [labels] * (self.version == 6) + [len(payload)]
                out += bytes([0x9F if self.version == 6 else 0x8F]) + b"".join(map(varuint, fields)) + payload
                last_sequence, last_ticks = sequence, ticks
            else:
                row = pack("<IIQQIIQ", type_id, sequence, thread, thread, 0, stack, ticks)
                row += (
                    (pack("<I", labels) if self.version == 6 else bytes(32))
                    + pack("<I", len(payload))
                    + payload
                )
                row += bytes(-len(row) % 4 * (self.version < 6))
                out += pack("<I", len(row)) + row
        return out

    def type_id(self, provider, id, version, name, fields):
        key = (provider, id, version, name)
        if key not in self.types:
            number = self.types[key] = len(self.types) + 1
            if self.version == 6:
                row = varuint(number) + counted(provider) + varuint(id) + counted(name) + (fields or bytes(2))
                properties = b"" if version is None else bytes([9, version])
                self.block("MetadataBlock", bytes(2) + sized(row + sized(properties)))
            else:
                record = pack("<I", number) + utf16(provider) + pack("<I", id) + utf16(name)
                record += pack("<QII", 0, version, 4) + (fields or bytes(4))
                record += pack("<IBB", 1, 1, 0) * (self.version == 5 and not fields)
                row = (0, 0, 0, b"" if self.version == 3 else 0, UPTIME_NS, record, 0)
                self.block("EventBlock" if self.version == 3 else "MetadataBlock", self.encode_rows([row]))
        return self.types[key]

    def thread_key(self, pid, tid):
        if self.version == 6 and (pid, tid) not in self.threads:
            index = self.threads[pid, tid] = len(self.threads) + 1
            self.block(
                "Threads",
                sized(
                    varuint(index) + b"\1" + counted("worker") + b"\2" + varuint(pid) + b"\3" + varuint(tid)
                ),
            )
        return self.threads.get((pid, tid), tid)

    def event(self, time, provider="Other", id=1, version=0, payload=b"", stack=(), name="", **where):
        thread = self.thread_key(where.get("pid", self.pid), where.get("tid", TID))
        type_id = self.type_id(provider, id, version, name, where.get("fields"))
        self.sequences[thread] += 1
        frames = b"".join(address.to_bytes(self.pointer, "little") for address in stack)
        if self.version > 3:
            self.stacks.append(frames)
            frames = self.stack_count = self.stack_count + 1
        ticks = UPTIME_NS + round(time * 10**6)
        self.last_time = max(self.last_time, ticks)
        self.rows.append(
            (type_id, self.sequences[thread], thread, frames, ticks, payload, where.get("labels", 0))
        )

    def clr(self, time, provider, id, version, payload, **where):
        self.event(time, provider, id, version, payload, **where)

    def sample(self, time, *frames, **where):
        """Frames are leaf first."""
        self.event(time, SAMPLER, 0, 0, pack("<I", 2), frames, **where)

    def thread_times(self, time, duration, times, has_ready=True):
        """`times` is {thread: (running, ready)}."""
        payload = varuint(duration * 10**6) + varuint(0) + bytes([has_ready])
        for tid, (running, ready) in times.items():
            payload += varuint(tid) + varuint(running * 10**6) + varuint(ready * 10**6)
        self.event(time, "Jitstack", 7, payload=payload, name="ThreadTimes", tid=1)

    def universal(self, time, id, *fields, **where):
        payload = b"".join(varuint(f) if isinstance(f, int) else sized(f.encode()) for f in fields)
        self.event(time, "Universal.System", id, payload=payload, name=f"Event{id}", **where)

    def cpu(self, time, *frames, weight=1, **where):
        self.event(time, "Universal.Events", 7, payload=varuint(weight), stack=frames, name="cpu", **where)

    def lose(self, count, tid=TID):
        self.sequences[self.thread_key(self.pid, tid)] += count

    def flush(self):
        if self.stacks:
            head = pack("<II", self.stack_count - len(self.stacks) + 1, len(self.stacks))
            self.block("StackBlock", head + b"".join(pack("<I", len(stack)) + stack for stack in self.stacks))
        if self.rows:
            self.block("EventBlock", self.encode_rows(self.rows))
        self.rows, self.stacks = [], []

    def sequence_point(self, flags=0):
        self.flush()
        if self.version == 6:
            head = pack("<QII", self.last_time, flags, len(self.sequences))
            self.block("SPBlock", head + b"".join(varuint(t) + varuint(n) for t, n in self.sequences.items()))
        else:
            head = pack("<QI", self.last_time, len(self.sequences))
            self.block("SPBlock", head + b"".join(pack("<QI", *entry) for entry in self.sequences.items()))
        self.stack_count = 0
        if flags & 1:
            self.threads, self.sequences = {}, Counter()
        if flags & 2:
            self.types = {}

    def __bytes__(self):
        self.flush()
        return self.data + (bytes(4) if self.version == 6 else b"\1") * self.closed
