"""Runs jitstack on generated traces of 500 MB and 5 GB, and of 20,000 and 200,000 methods.

Needs 6 GB in the temporary folder.
"""

import argparse
import itertools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from generate import generate, generate_methods
from measuring import (
    Command,
    Cost,
    against,
    measure,
    median_cost,
    median_of,
    print_heading,
    print_row,
    require,
)
from switches import generate_switches

RUNS = 3
SAMPLES = ("report", "--metric", "samples")  # the judge's summary and a repair follow no thread states either


def print_ratios(
    label: str, cost: Cost, base: str, other: Cost, cpu: float | None = None, memory: float | None = None
) -> None:
    cpu_ratio, memory_ratio = cost.cpu_seconds / other.cpu_seconds, cost.megabytes / other.megabytes
    print_row(label, cost, base, against(cpu_ratio, cpu), against(memory_ratio, memory))


def size_of(trace: Path) -> str:
    return f"{trace.stat().st_size / 1e6:,.0f} MB {trace.suffix[1:]}"


def run_etl_work(jitstack: str, trace: Path, report: Cost) -> None:
    folder, out = trace.parent, trace.with_name("out.etl")
    judge = measure(["judge", trace], folder)
    print_ratios("The same", report, f"The judge: {judge}", judge)
    repair = median_cost([jitstack, "repair", trace, "-o", out], RUNS, folder)
    print_ratios("`repair` of it", repair, "`report`", report, 3)
    measure([jitstack, "merge", trace, "--compress", "-o", out], folder)
    compressed = median_cost([jitstack, *SAMPLES, out], RUNS, folder)
    print_ratios(f"`report`, compressed to {size_of(out)}", compressed, "Plain", report)
    out.unlink()


def settled(trace: Path, megabytes: int, write: Callable[[Path, int], Path] = generate) -> Path:
    """Generates a trace, waits until it is written, and reads it, so that no timed run waits for the disk."""
    with write(trace, megabytes).open("rb") as file:
        os.fsync(file.fileno())
        while file.read(1 << 20):
            pass
    return trace


def run(jitstack: str, trace: Path) -> None:
    folder = trace.parent
    command: Command = [jitstack, *SAMPLES, settled(trace, 500)]
    small = median_cost(command, RUNS, folder)
    print_row(f"`report`, {size_of(trace)}", small, "", "", "")
    if trace.suffix == ".etl":
        run_etl_work(jitstack, trace, small)
    tenfold = settled(trace.with_stem("tenfold"), 5000)
    # On both sides of the long run, so that a change in the machine's speed meets both.
    around = [measure(command, folder) for _ in range(RUNS)]
    large = measure([jitstack, *SAMPLES, tenfold], folder)
    around += [measure(command, folder) for _ in range(RUNS)]
    print_ratios(f"`report`, {size_of(tenfold)}", large, "A tenth of the samples", median_of(around), 11, 1.5)
    tenfold.unlink()
    trace.unlink()


def run_switches(jitstack: str, folder: Path) -> None:
    trace = settled(folder / "switches.etl", 500, generate_switches)
    command: Command = [jitstack, "report", trace]
    # On both sides of each long run, so that a change in the machine's speed meets both.
    around = [measure(command, folder) for _ in range(RUNS)]
    judge = measure(["judge", "--thread-time", trace], folder)
    around += [measure(command, folder) for _ in range(RUNS)]
    label = f"Default `report`, {size_of(trace)} of switches"
    print_ratios(label, median_of(around), f"`judge --thread-time`: {judge}", judge, 1 / 20)
    tenfold = settled(trace.with_stem("tenfold"), 5000, generate_switches)
    around = [measure(command, folder) for _ in range(RUNS)]
    large = measure([jitstack, "report", tenfold], folder)
    around += [measure(command, folder) for _ in range(RUNS)]
    cpu, memory = (
        against(large.cpu_seconds / median_of(around).cpu_seconds, 11),
        against(large.megabytes, 200, " MB"),
    )
    print_row(f"The same, {size_of(tenfold)}", large, "A tenth of the switches", cpu, memory)
    tenfold.unlink()
    trace.unlink()


def run_methods(jitstack: str, folder: Path, suffix: str, *, with_rundown: bool) -> None:
    few, many = (
        generate_methods(folder / f"{count}{suffix}", count, with_rundown=with_rundown)
        for count in (20_000, 200_000)
    )
    # In turn, so that a change in the machine's speed meets both.
    pairs = [[measure([jitstack, *SAMPLES, trace], folder) for trace in (few, many)] for _ in range(3 * RUNS)]
    small, large = (median_of(list(costs)) for costs in zip(*pairs, strict=True))
    label = f"`report`, 200,000 methods from {'a rundown' if with_rundown else 'loads'}, {suffix[1:]}"
    print_ratios(label, large, "A tenth of the methods and samples", small, 13)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jitstack")
    arguments = parser.parse_args()
    require("judge", "time")
    print_heading("Work", "jitstack", "Against", "CPU time", "Memory")
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("large.etl", "large.nettrace"):
            run(arguments.jitstack, Path(scratch) / name)
        run_switches(arguments.jitstack, Path(scratch))
        for suffix, with_rundown in itertools.product((".etl", ".nettrace"), (False, True)):
            run_methods(arguments.jitstack, Path(scratch), suffix, with_rundown=with_rundown)


if __name__ == "__main__":
    main()
