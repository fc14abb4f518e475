"""Writes a large .etl or .nettrace of a made-up busy machine.

Samples come in rounds of about 50 MB that differ only in their times, so a longer trace has more samples
over the same stacks. `jitstack merge --compress` compresses an ETL's buffers.
"""

import argparse
import importlib
import itertools
import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from struct import pack
from typing import Any, BinaryIO

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))
clr = importlib.import_module("clr")
etl_builder = importlib.import_module("etl_builder")
nettrace_builder = importlib.import_module("nettrace_builder")

ROUND_MEGABYTES, ETL_SAMPLES = 50, 200_000
METHODS, STACKS, PROCESSES, THREADS, PROCESSORS = 40_000, 80_000, 40, 16, 4
CODE, NATIVE, METHOD_SIZE = 0x7FF8_0000_0000, 0x7FFE_0000_0000, 0x200
BUFFER_SIZE, BUFFER_HEADER_SIZE = 65536, 72
SAMPLE, STACK_WALK = (0x0F, 46), 0x18
WHOLE_STACK, KEY_DEFINITION, USER_KEY = 32, 35, 38

Stack = tuple[int, ...]


@dataclass
class Program:
    pid: int
    methods: list[Any]
    stacks: list[Stack]  # leaf first


def make_program(pid: int, method_count: int, stack_count: int, chance: random.Random) -> Program:
    """Each stack branches off near the leaf of an earlier one, so they share roots as real ones do."""
    methods = [clr.Method(f"Step{i}", CODE + i * METHOD_SIZE, METHOD_SIZE) for i in range(method_count)]
    for i, method in enumerate(methods):
        method.id, method.type = 8 + 8 * i, f"Company.Product.Area{i // 200}.Service{i // 10}"

    def call_site() -> int:
        return CODE + int(method_count * chance.random() ** 3) * METHOD_SIZE + 16 * chance.randint(1, 8)

    stacks: list[Stack] = [(*(call_site() for _ in range(12)), NATIVE + 0x1010, NATIVE + 0x2020)]
    while len(stacks) < stack_count:
        callers = chance.choice(stacks)[chance.randint(1, 2) :][-100:]
        stacks.append((*(call_site() for _ in range(chance.randint(2, 6))), *callers))
    return Program(pid, methods, stacks)


def pick(stacks: list[Stack], chance: random.Random) -> int:
    """A few stacks are hot, and most are rare."""
    return int(len(stacks) * chance.random() ** 4)


def etl_round(trace: Any, programs: list[Program], chance: random.Random) -> Iterator[tuple[int, bytes, int]]:
    """(processor, record, number of timestamps that follow its first 8 bytes). The hot stacks are cached."""

    def stack_record(time: float, opcode: int, payload: bytes) -> bytes:
        return bytes(trace.kernel_record(time, STACK_WALK, opcode, payload, kind="perfinfo"))

    cached: dict[int, Stack] = {}
    for count in itertools.count():
        time, processor = 1 + count / PROCESSORS, count % PROCESSORS
        program = programs[int(len(programs) * chance.random() ** 2)]
        number, tid = pick(program.stacks, chance), program.pid + 4 * chance.randint(1, THREADS)
        stack, owner = program.stacks[number], pack("<QII", trace.ticks(time), program.pid, tid)
        sample = pack("<QIHH", stack[0], tid, 1, 0)
        yield processor, trace.kernel_record(time, *SAMPLE, sample, kind="perfinfo"), 1
        if number < 20:
            key = etl_builder.KERNEL + (program.pid << 16) + 64 * number
            cached[key] = stack
            yield processor, stack_record(time + 0.01, USER_KEY, owner + pack("<Q", key)), 2
        else:
            yield processor, stack_record(time + 0.01, WHOLE_STACK, owner + trace.pointers(*stack)), 2
        if count % 20_000 == 19_999:
            for key, stack in cached.items():
                yield processor, stack_record(time + 0.02, KEY_DEFINITION, trace.pointers(key, *stack)), 1
            cached.clear()
        if count == ETL_SAMPLES - 1:
            return


def etl_buffers(records: Iterator[tuple[int, bytes, int]]) -> Iterator[tuple[int, bytes, bytes]]:
    """(processor, content, the same length with a 1 where each timestamp starts)"""
    filling: dict[int, tuple[bytearray, bytearray]] = defaultdict(lambda: (bytearray(), bytearray()))
    for processor, record, timestamps in records:
        if BUFFER_HEADER_SIZE + len(filling[processor][0]) + len(record) > BUFFER_SIZE:
            content, marks = filling.pop(processor)
            yield processor, bytes(content), bytes(marks)
        filling[processor][0].extend(record)
        filling[processor][1].extend((bytes(8) + pack("<Q", 1) * timestamps).ljust(len(record), b"\0"))
    for processor, (content, marks) in filling.items():
        yield processor, bytes(content), bytes(marks)


def add_program(trace: Any, program: Program, threads: int) -> None:
    trace.process(0, pid=program.pid, name=f"Service{program.pid}.exe")
    trace.image(0, "\\Windows\\System32\\ntdll.dll", NATIVE, pid=program.pid)
    for thread in range(1, threads + 1):
        trace.thread(0, pid=program.pid, tid=program.pid + 4 * thread)
    trace.module(0.1, pid=program.pid, tid=program.pid + 4)
    for method in program.methods:
        trace.load(0.2, method, pid=program.pid, tid=program.pid + 4)


def write_etl(out: BinaryIO, rounds: int, chance: random.Random) -> None:
    """As a shutdown leaves it: method loads and no rundown."""
    trace = etl_builder.Etl(buffer_size=BUFFER_SIZE)
    pids = range(1000, 1000 + 100 * PROCESSES, 100)
    programs = [make_program(pid, METHODS // PROCESSES, STACKS // PROCESSES, chance) for pid in pids]
    for program in programs:
        add_program(trace, program, THREADS)
    opening = trace.data_buffers()
    buffers = [
        (processor, len(content), int.from_bytes(content, "little"), int.from_bytes(marks, "little"))
        for processor, content, marks in etl_buffers(etl_round(trace, programs, chance))
    ]
    round_milliseconds = ETL_SAMPLES // PROCESSORS
    trace.duration = 1 + rounds * round_milliseconds
    out.write(trace.assemble(opening + [b""] * (rounds * len(buffers))))
    sequence = itertools.count(len(opening) + 1)
    for number in range(rounds):
        delay = trace.ticks(number * round_milliseconds) - trace.ticks(0)
        for processor, size, content, marks in buffers:  # one long addition restamps a whole buffer
            restamped = (content + delay * marks).to_bytes(size, "little")
            out.write(trace.buffer(restamped, next(sequence), processor))


def nettrace_window(program: Program, chance: random.Random) -> tuple[bytes, bytes]:
    """A block of stacks, and the rows of a block of samples that follow its first row."""
    varuint = nettrace_builder.varuint
    stacks = [program.stacks[pick(program.stacks, chance)][:-2] for _ in range(100)]
    rows = b"".join(  # each has a thread, a stack, a time since the row before, and a payload
        b"\x0c" + varuint(200 + i % 100) + varuint(1 + pick(stacks, chance)) + varuint(10_000) + pack("<I", 2)
        for i in range(1, 2500)
    )
    listed = b"".join(pack(f"<I{len(stack)}Q", 8 * len(stack), *stack) for stack in stacks)
    return pack("<II", 1, len(stacks)) + listed, rows


def take_aligned(trace: Any) -> bytes:
    """Removes what a builder has encoded, in whole words, because it pads by the length of what it holds."""
    aligned = len(trace.data) // 4 * 4
    taken, trace.data = trace.data[:aligned], trace.data[aligned:]
    return bytes(taken)


def write_nettrace(out: BinaryIO, rounds: int, chance: random.Random) -> None:
    """As a kill leaves it: method loads and no rundown."""
    trace = nettrace_builder.Nettrace()
    program = make_program(trace.pid, METHODS, STACKS, chance)
    trace.module(0.1)
    for i, method in enumerate(program.methods):
        trace.load(0.2, method)
        if i % 500 == 0:
            trace.flush()
    trace.sequence_point()
    kind = trace.type_id(nettrace_builder.SAMPLER, 0, 0, "", None)
    windows = [nettrace_window(program, chance) for _ in range(ROUND_MEGABYTES * 19)]
    sampler, time, sequence = 99, nettrace_builder.UPTIME_NS + 10**6, 0
    for stacks, rows in itertools.chain.from_iterable(itertools.repeat(windows, rounds)):
        fields = [kind, sequence, sampler, 0, 200, 1, time, 4]
        first = b"\x8f" + b"".join(map(nettrace_builder.varuint, fields)) + pack("<I", 2)
        trace.block("StackBlock", stacks)
        trace.block("EventBlock", pack("<HHQQ", 20, 1, time, time + 2499 * 10_000) + first + rows)
        time, sequence = time + 2500 * 10_000, sequence + 2500
        trace.block("SPBlock", pack("<QIQI", time - 1, 1, sampler, sequence))
        out.write(take_aligned(trace))
    out.write(bytes(trace))


def generate(path: Path, megabytes: int) -> Path:
    write = write_etl if path.suffix == ".etl" else write_nettrace
    with path.open("wb") as out:
        write(out, max(1, megabytes // ROUND_MEGABYTES), random.Random(1))
    return path


class LongNettrace(nettrace_builder.Nettrace):  # type: ignore[name-defined,misc]
    """Ends a block every 500 events, as a runtime would, and sets finished blocks aside to save copying."""

    def __init__(self) -> None:
        super().__init__()
        self.finished: list[bytes] = []

    def event(self, *fields: Any, **where: Any) -> None:
        super().event(*fields, **where)
        if len(self.rows) == 500:
            self.sequence_point()
            self.finished.append(take_aligned(self))

    def __bytes__(self) -> bytes:
        return b"".join([*self.finished, super().__bytes__()])


def generate_methods(path: Path, count: int, *, with_rundown: bool) -> Path:
    """One process with `count` methods and as many samples, each on a stack of its own. Load events name the
    methods, or else a rundown does. Neither comes in the order of their addresses."""
    chance = random.Random(1)
    trace = etl_builder.app_trace(buffer_size=BUFFER_SIZE) if path.suffix == ".etl" else LongNettrace()
    methods = make_program(0, count, 0, chance).methods
    chance.shuffle(methods)
    trace.module(0.1)
    for i, method in enumerate(methods):
        if not with_rundown:
            trace.load(1 + i, method)
        callers = [methods[chance.randint(0, i >> shift)] for shift in range(0, 24, 3)]
        trace.sample(1.5 + i, *(each.inside for each in [method, *callers]))
    if with_rundown:
        trace.rundown(2 + count, methods)
    trace.duration = 3 + count
    path.write_bytes(bytes(trace))
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="ends in .etl or .nettrace")
    parser.add_argument("megabytes", type=int)
    arguments = parser.parse_args()
    generate(arguments.output, arguments.megabytes)
