"""What a command costs, and table rows that hold a figure against its target."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


@dataclass
class Cost:
    cpu_seconds: float
    wall_seconds: float
    megabytes: float

    def __str__(self) -> str:
        digits = 3 if self.cpu_seconds < 1 else 1
        return f"{self.cpu_seconds:.{digits}f} s, {self.wall_seconds:.{digits}f} s, {self.megabytes:.0f} MB"


def require(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            sys.exit(f"{program} is not on PATH; see docs/internals/testing.md")


def measure(command: Command, folder: Path, *, with_memory: bool = True) -> Cost:
    # GNU time starts the command from a small process; a child of Python would inherit Python's peak memory.
    # It adds a few milliseconds of its own, which matter to a short command.
    peak = folder / "peak"
    start = time.perf_counter()
    child = subprocess.Popen(
        ["time", "-f", "%M", "-o", peak, *command] if with_memory else command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        env={**os.environ, "TMPDIR": str(folder)},
    )
    _, status, usage = os.wait4(child.pid, 0)
    wall = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} exited with {child.returncode}")
    megabytes = int(peak.read_text()) * 1024 / 1e6 if with_memory else 0
    return Cost(usage.ru_utime + usage.ru_stime, wall, megabytes)


def median_cost(command: Command, runs: int, folder: Path) -> Cost:
    return median_of([measure(command, folder) for _ in range(runs)])


def median_of(costs: list[Cost]) -> Cost:
    return Cost(
        statistics.median(cost.cpu_seconds for cost in costs),
        statistics.median(cost.wall_seconds for cost in costs),
        max(cost.megabytes for cost in costs),
    )


def against(value: float, most: float | None = None, unit: str = "") -> str:
    """A ratio, or a figure with a unit, and whether it keeps to its target."""

    def text(number: float, more_digits: int = 0) -> str:
        if number < 0.5 and not unit:
            return f"1/{1 / number:.{int(number > 0.1) + more_digits}f}"
        return f"{number:.{3 + more_digits}g}{unit or '×'}"

    if most is None:
        return text(value)
    is_close = text(value) == text(most)
    return f"{text(value, is_close)} ({'target' if value <= most else '**misses**'} {text(most)})"


def print_heading(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
