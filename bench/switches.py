"""Writes a large .etl of a made-up busy machine, as `wpr-profile` records one: mostly context switches and
ready events, each with a kernel and a user half of a stack.

Rounds of about 50 MB differ in their times and threads: those that last swap their parts, and those that
start and end within a round get new ids. So a longer trace has more threads, and more kinds of waits.
"""

import argparse
import itertools
import random
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from struct import pack
from typing import Any, BinaryIO

from generate import (
    BUFFER_HEADER_SIZE,
    BUFFER_SIZE,
    NATIVE,
    ROUND_MEGABYTES,
    SAMPLE,
    STACK_WALK,
    WHOLE_STACK,
    Program,
    Stack,
    add_program,
    etl_builder,
    make_program,
    pick,
)

PROCESSES, METHODS, STACKS, LASTING_THREADS, PROCESSORS, FILES = 12, 24_000, 24_000, 32, 8, 200
ROUND_MILLISECONDS, STEPS_PER_MILLISECOND = 1440, 50
FIRST_PASSING_TID, TIDS_PER_ROUND = 100_000, 1000
SWITCH, READY, THREAD_GROUP, DISK_READ, DISK_READ_START = (5, 36), (5, 50), 5, (1, 10), (1, 12)
EXECUTIVE, SLEEP, USER_REQUEST, QUEUE, PREEMPTED, ALERT = 0, 4, 6, 15, 32, 37
STATE_READY, STATE_TERMINATED, STATE_WAITING = 1, 4, 5
# The reason follows from the stack, as a call waits in one way.
REASONS = (QUEUE, USER_REQUEST, ALERT, USER_REQUEST, QUEUE, ALERT, SLEEP, ALERT, USER_REQUEST, ALERT)


@dataclass
class Thread:
    program: Program
    tid: int
    waits_left: int = -1  # until it ends; negative if it never does
    reason: int = QUEUE
    stack: Stack = ()  # where it left its processor
    file: int = 0


@dataclass
class Record:
    processor: int
    content: bytes
    timestamps: int  # that follow its first 8 bytes
    tids: dict[int, int] = field(default_factory=dict)  # by offset


def kernel_half(kind: int) -> Stack:
    return tuple(etl_builder.KERNEL + 0x1000 * (kind + 1) + 0x90 * i for i in range(6 + kind % 7))


class Machine:
    """Each round begins and ends with every processor idle, so that rounds can follow each other."""

    def __init__(self, trace: Any, programs: list[Program], chance: random.Random) -> None:
        self.trace, self.programs, self.chance, self.time = trace, programs, chance, 1.0
        self.records: list[Record] = []
        self.running: list[Thread | None] = [None] * PROCESSORS
        self.ready: deque[Thread] = deque()
        self.on_disk: deque[Thread] = deque()
        self.blocked = {
            program.pid: [
                Thread(program, program.pid + 4 * number, stack=program.stacks[0])
                for number in range(1, LASTING_THREADS + 1)
            ]
            for program in programs
        }
        self.new_tids = itertools.count(FIRST_PASSING_TID, 4)

    def emit(self, processor: int, kind: tuple[int, int], payload: bytes, tids: dict[int, int]) -> None:
        """`tids` are by their offsets in the payload."""
        self.time += 0.0003
        version = 3 if kind[0] == DISK_READ[0] or kind[1] in (etl_builder.START, etl_builder.END) else 2
        record = self.trace.kernel_record(self.time, *kind, payload, version=version, kind="perfinfo")
        timestamps, offsets = 1 + (kind[0] == STACK_WALK), {16 + at: tid for at, tid in tids.items()}
        self.records.append(Record(processor, etl_builder.padded(record), timestamps, offsets))

    def emit_stack(self, processor: int, thread: Thread, *halves: Stack) -> None:
        owner = pack("<QII", self.trace.ticks(self.time), thread.program.pid, thread.tid)
        for half in halves:
            frames = pack(f"<{len(half)}Q", *half)
            self.emit(processor, (STACK_WALK, WHOLE_STACK), owner + frames, {12: thread.tid})

    def emit_thread(self, processor: int, opcode: int, thread: Thread) -> None:
        payload = pack("<II64x", thread.program.pid, thread.tid)
        self.emit(processor, (THREAD_GROUP, opcode), payload, {4: thread.tid})

    def any_stack(self, thread: Thread) -> Stack:
        return thread.program.stacks[pick(thread.program.stacks, self.chance)]

    def any_program(self) -> Program:
        return self.programs[int(PROCESSES * self.chance.random() ** 2)]

    def sample(self) -> None:
        for processor, thread in enumerate(self.running):
            stack, tid = (self.any_stack(thread), thread.tid) if thread else (kernel_half(50), 0)
            self.emit(processor, SAMPLE, pack("<QIHH", stack[0], tid, 1, 0), {8: tid})
            if thread:
                self.emit_stack(processor, thread, stack)

    def wake(self, processor: int, thread: Thread, *, by_interrupt: bool) -> None:
        waker = self.running[processor]
        self.emit(processor, READY, pack("<IxxBx", thread.tid, by_interrupt or not waker), {0: thread.tid})
        if waker:
            user_half = (NATIVE + 0x3030, *self.any_stack(waker))
            self.emit_stack(processor, waker, kernel_half(40 + by_interrupt), user_half)
        self.ready.append(thread)

    def wake_any(self, processor: int) -> None:
        """Mostly a thread of the same process. A few of its threads do most of the work."""
        waker = self.running[processor]
        program = waker.program if waker and self.chance.random() < 0.8 else self.any_program()
        if blocked := self.blocked[program.pid]:
            thread = blocked.pop(-1 - int(len(blocked) * self.chance.random() ** 3))
            self.wake(processor, thread, by_interrupt=thread.reason == SLEEP)

    def finish_read(self, processor: int) -> None:
        thread = self.on_disk.popleft()
        payload = pack("<4IQQQQI", 0, 0, 4096, 0, 0, thread.file, etl_builder.KERNEL, 1000, thread.tid)
        self.emit(processor, DISK_READ, payload, {48: thread.tid})
        self.wake(processor, thread, by_interrupt=True)

    def start_thread(self, processor: int) -> None:
        program = self.any_program()
        thread = Thread(program, next(self.new_tids), self.chance.randint(1, 200), stack=program.stacks[0])
        self.emit_thread(processor, etl_builder.START, thread)
        self.wake(processor, thread, by_interrupt=False)

    def leave(self, processor: int, thread: Thread, *, is_last_turn: bool) -> int:
        """Decides why the thread leaves its processor, and gives its state."""
        number, luck = pick(thread.program.stacks, self.chance), self.chance.random()
        if thread.waits_left == 0 or (thread.waits_left > 0 and is_last_turn):
            self.emit_thread(processor, etl_builder.END, thread)
            return STATE_TERMINATED
        if luck < 0.1 and not is_last_turn:
            thread.reason, thread.stack = PREEMPTED, thread.program.stacks[number]
            self.ready.append(thread)
            return STATE_READY
        thread.waits_left -= 1
        thread.reason = EXECUTIVE if luck < 0.12 and not is_last_turn else REASONS[number % len(REASONS)]
        thread.stack = (NATIVE + 0x4000 + 0x20 * thread.reason, *thread.program.stacks[number])
        if thread.reason == EXECUTIVE:
            thread.file = file_key(self.chance.randrange(FILES))
            self.emit(
                processor, DISK_READ_START, pack("<QI", etl_builder.KERNEL, thread.tid), {8: thread.tid}
            )
        (self.on_disk if thread.reason == EXECUTIVE else self.blocked[thread.program.pid]).append(thread)
        return STATE_WAITING

    def switch(self, processor: int, *, is_last_turn: bool = False) -> None:
        old, new = self.running[processor], self.ready.popleft() if self.ready else None
        if not old and not new:
            return
        state = self.leave(processor, old, is_last_turn=is_last_turn) if old else STATE_READY
        new_tid, old_tid = (thread.tid if thread else 0 for thread in (new, old))
        payload = pack("<II4xBBB9x", new_tid, old_tid, old.reason if old else 0, 1, state)
        self.emit(processor, SWITCH, payload, {0: new_tid, 4: old_tid})
        self.running[processor] = new
        if new:
            self.emit_stack(processor, new, kernel_half(new.reason), new.stack)

    def step(self) -> None:
        processor, luck = self.chance.randrange(PROCESSORS), self.chance.random()
        if luck < 0.001:
            self.start_thread(processor)
        elif luck < 0.03 and self.on_disk:
            self.finish_read(processor)
        elif luck < 0.8 and len(self.ready) < PROCESSORS:
            self.wake_any(processor)
        self.switch(processor)

    def run_round(self) -> list[Record]:
        for millisecond in range(1, ROUND_MILLISECONDS):
            for step in range(STEPS_PER_MILLISECOND):
                self.time = max(self.time, millisecond + step / STEPS_PER_MILLISECOND)
                self.step()
            self.sample()
        while self.on_disk:
            self.finish_read(0)
        for blocked in self.blocked.values():
            for thread in [thread for thread in blocked if thread.waits_left >= 0]:
                blocked.remove(thread)
                self.wake(0, thread, by_interrupt=True)
        while self.ready or any(self.running):
            for processor in range(PROCESSORS):
                self.switch(processor, is_last_turn=True)
        assert self.time < 1 + ROUND_MILLISECONDS and next(self.new_tids) < FIRST_PASSING_TID + TIDS_PER_ROUND
        return self.records


def file_key(number: int) -> int:
    return int(etl_builder.KERNEL + 0x1000_0000 + 0x100 * number)


def buffers_of(records: list[Record]) -> Iterator[tuple[int, list[bytearray]]]:
    """(processor, [content, and a 1 at each: timestamp, lasting thread's id, passing thread's id])"""
    filling: dict[int, list[bytearray]] = defaultdict(lambda: [bytearray() for _ in range(4)])
    for record in records:
        size = len(record.content)
        if BUFFER_HEADER_SIZE + len(filling[record.processor][0]) + size > BUFFER_SIZE:
            yield record.processor, filling.pop(record.processor)
        content, times, lasting, passing = filling[record.processor]
        content.extend(record.content)
        times.extend((bytes(8) + pack("<Q", 1) * record.timestamps).ljust(size, b"\0"))
        lasting.extend(bytes(size))
        passing.extend(bytes(size))
        for offset, tid in record.tids.items():
            (passing if tid >= FIRST_PASSING_TID else lasting)[offset - size] = tid != 0
    yield from filling.items()


def write_etl(out: BinaryIO, rounds: int, chance: random.Random) -> None:
    trace = etl_builder.Etl(buffer_size=BUFFER_SIZE)
    trace.processors = PROCESSORS
    pids = range(1020, 1020 + 256 * PROCESSES, 256)  # the ids of lasting threads differ in five bits
    programs = [make_program(pid, METHODS // PROCESSES, STACKS // PROCESSES, chance) for pid in pids]
    trace.image(0, "\\SystemRoot\\system32\\ntoskrnl.exe", etl_builder.KERNEL, pid=0, size=0x100_0000)
    for program in programs:
        add_program(trace, program, LASTING_THREADS)
    for number in range(FILES):
        trace.file_name(0.3, etl_builder.NAME_CREATED, file_key(number), f"C:\\Data\\Table{number}.db")
    opening = trace.data_buffers()
    buffers = [
        (processor, len(parts[0]), *(int.from_bytes(part, "little") for part in parts))
        for processor, parts in buffers_of(Machine(trace, programs, chance).run_round())
    ]
    trace.duration = 1 + rounds * ROUND_MILLISECONDS
    out.write(trace.assemble(opening + [b""] * (rounds * len(buffers))))
    sequence = itertools.count(len(opening) + 1)
    for number in range(rounds):
        delay = trace.ticks(number * ROUND_MILLISECONDS) - trace.ticks(0)
        swap, shift = 4 * (number % LASTING_THREADS), number * TIDS_PER_ROUND
        for processor, size, content, times, lasting, passing in buffers:
            restamped = (content ^ swap * lasting) + delay * times + shift * passing
            out.write(trace.buffer(restamped.to_bytes(size, "little"), next(sequence), processor))


def generate_switches(path: Path, megabytes: int) -> Path:
    with path.open("wb") as out:
        write_etl(out, max(1, megabytes // ROUND_MEGABYTES), random.Random(1))
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("megabytes", type=int)
    arguments = parser.parse_args()
    generate_switches(arguments.output, arguments.megabytes)
