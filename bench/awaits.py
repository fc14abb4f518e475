"""Measures what `collect --profile async` costs a program, and the memory that async chains need."""

import argparse
import lzma
import os
import subprocess
import tempfile
from pathlib import Path

from csharp import compile_program
from measuring import against, median_cost, print_heading, print_row, require

CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus"
CALLS, AWAITS_PER_CALL, RUNS = 10_000, 3, 3

# It prints the CPU time of its loop in microseconds. The pauses let the recorder keep up.
PROGRAM = """
using System; using System.Threading; using System.Threading.Tasks;
static class Program {
    static async Task Inner(Task signal) { await signal; }
    static async Task Middle(Task signal) { await Inner(signal); }
    static async Task Outer(Task signal) { await Middle(signal); }
    static void Main(string[] args) {
        var start = Environment.CpuUsage.TotalTime;
        for (int i = 0; i < int.Parse(args[0]); i++) {
            var signal = new TaskCompletionSource();
            Outer(signal.Task).ConfigureAwait(false);
            signal.SetResult();
            if (i % 1000 == 0) Thread.Sleep(5);
        }
        Console.WriteLine((long)(Environment.CpuUsage.TotalTime - start).TotalMicroseconds);
    }
}
"""


def record(jitstack: str, program: Path, profile: str, calls: int) -> tuple[Path, int]:
    trace = program.with_name(f"{profile}{calls}.nettrace")
    command = [jitstack, "collect", "--profile", profile, "--show-child-io", "-o", str(trace), "--"]
    done = subprocess.run(
        [*command, "dotnet", str(program), str(calls)],
        check=True,
        capture_output=True,
        stdin=subprocess.DEVNULL,
        env={**os.environ, "TMPDIR": str(program.parent)},
    )
    return trace, int(done.stdout.split()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jitstack")
    jitstack = parser.parse_args().jitstack
    require("dotnet", "time")
    print_heading("Work", "jitstack", "Against the target")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        web = folder / "web-tasks-s.nettrace"
        web.write_bytes(lzma.decompress((CORPUS / "bench" / f"{web.name}.xz").read_bytes()))
        cost = median_cost([jitstack, "report", "--async", web], RUNS, folder)
        print_row("`report --async` web-tasks-s", cost, against(cost.megabytes, 80, " MB"))

        program = compile_program(PROGRAM, folder / "Chain.dll")
        few, _ = record(jitstack, program, "async", CALLS)
        many, with_events = record(jitstack, program, "async", 10 * CALLS)
        plain, without_events = record(jitstack, program, "cpu", 10 * CALLS)
        small, large = (median_cost([jitstack, "report", trace], RUNS, folder) for trace in (few, many))
        awaits = 10 * CALLS * AWAITS_PER_CALL
        print_row(f"`report`, {awaits // 10:,} awaits", small, "")
        print_row(f"`report`, {awaits:,} awaits", large, against(large.megabytes / small.megabytes, 1.5))
        microseconds = (with_events - without_events) / awaits
        size = (many.stat().st_size - plain.stat().st_size) / awaits
        print_row(
            "Recording one await", f"{microseconds:.1f} µs of the program's CPU time, {size:.0f} bytes", ""
        )


if __name__ == "__main__":
    main()
