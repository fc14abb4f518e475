"""Measures making symbols, and what source lines and a search that finds nothing add to a report."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from csharp import compile_program
from measuring import Command, against, measure, median_cost, print_heading, print_row, require

CLASSES, METHODS_PER_CLASS, SECONDS, RUNS = 500, 10, 20, 11
SEARCH_RUNS = 101
CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus"
# They have unnamed frames, and ran on another system, processor or version than .NET 10 for Linux on x64.
FOREIGN_TRACES = [
    "nettrace/truncated.nettrace",
    "nettrace/arm32.nettrace.zip",
    "nettrace/macos.nettrace.zip",
    "recorded/wine-net8.main.nettrace",
    "recorded/killed-net3.main.nettrace",
    "recorded/killed-net8.main.nettrace",
]


def large_program() -> str:
    """Each method works for a moment and then calls one of two later ones, on eight threads."""
    count = CLASSES * METHODS_PER_CLASS

    def call(number: int) -> str:
        return f"C{number // METHODS_PER_CLASS}.M{number}(x)" if number < count else "x"

    lines = [
        "using System.Linq;",
        "var clock = System.Diagnostics.Stopwatch.StartNew();",
        "var threads = Enumerable.Range(0, 8).Select(x => new System.Threading.Thread(() => {",
        f"    for (long n = x; clock.Elapsed.TotalSeconds < {SECONDS};) n = C0.M0(n + 1);",
        "})).ToList();",
        "threads.ForEach(thread => thread.Start());",
    ]
    for number in range(count):
        lines += [
            f"static partial class C{number // METHODS_PER_CLASS} {{ public static long M{number}(long x) {{",
            "    for (int i = 0; i < 3000; i++)",
            f"        x = x * 6364136223846793005 + {2 * number + 1};",
            "    if (x < 0)",
            f"        return 1 + {call(2 * number + 1)};",
            f"    return 2 + {call(2 * number + 2)};",
            "} }",
        ]
    return "\n".join(lines)


def run(jitstack: str, folder: Path) -> None:
    print_heading("Work", "jitstack", "CPU time")
    library = next(Path(os.environ["DOTNET_ROOT"]).glob("shared/*/*/System.Private.CoreLib.dll"))
    cost = median_cost([jitstack, "symbols", library, "-o", folder / "symbols"], RUNS, folder)
    print_row(f"`symbols` for {library.name}", cost, against(cost.cpu_seconds, 1, " s"))

    program, trace = compile_program(large_program(), folder / "Large.dll"), folder / "large.nettrace"
    record: Command = [jitstack, "collect", "-o", trace, "--", "dotnet", program]
    subprocess.run(record, env={**os.environ, "TMPDIR": str(folder)}, capture_output=True, check=True)
    rows = json.loads(subprocess.check_output([jitstack, "report", trace, "--lines", "--json", "-n", "0"]))
    line_count = sum("[Large.cs:" in row["name"] for row in rows["methods"])
    if line_count == 0:
        sys.exit("the report has no lines")
    plain = median_cost([jitstack, "report", trace], RUNS, folder)
    lines = median_cost([jitstack, "report", trace, "--lines"], RUNS, folder)
    print_row(f"`report`, a program of {CLASSES * METHODS_PER_CLASS:,} methods", plain, "")
    print_row(
        f"With `--lines`: {line_count:,} lines", lines, against(lines.cpu_seconds / plain.cpu_seconds, 1.5)
    )


def run_searches(jitstack: str, folder: Path) -> None:
    os.environ.pop("JITSTACK_DOTNET_ROOT", None)
    print_heading("A search that finds nothing", "`report`", "With `--no-symbols`", "CPU time")
    for name in FOREIGN_TRACES:
        commands: list[Command] = [
            [jitstack, "report", CORPUS / name, *more] for more in ([], ["--no-symbols"])
        ]
        # In turn, so that a change in the machine's load affects both alike.
        rounds = [
            [measure(command, folder, with_memory=False).cpu_seconds for command in commands]
            for _ in range(SEARCH_RUNS)
        ]
        searching, plain = map(statistics.median, zip(*rounds))
        times = (f"{seconds * 1000:.1f} ms" for seconds in (searching, plain))
        print_row(Path(name).name, *times, against(searching / plain, 1.5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jitstack")
    arguments = parser.parse_args()
    require("dotnet", "time")
    with tempfile.TemporaryDirectory() as scratch:
        run(arguments.jitstack, Path(scratch))
        if CORPUS.is_dir():
            run_searches(arguments.jitstack, Path(scratch))


if __name__ == "__main__":
    main()
