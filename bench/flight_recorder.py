"""What a rolling recording costs: of an idle service, and in a soak of dynamic methods and threads."""

import argparse
import os
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from csharp import compile_program
from measuring import against, print_heading, print_row, require

CHURN = Path(__file__).parent.parent / "tests" / "e2e" / "Churn.cs"
SAMPLERS = ("kernel", "runtime")
WINDOW_SECONDS, METHODS_PER_SECOND, WORK_MICROSECONDS, IDLE_THREADS = 30, 200, 100, 30
SETTLING_SECONDS, SECONDS_BETWEEN_CHECKS, PARTS = 3, 60, 4
MOST_MEGABYTES, MOST_IDLE_PERCENT, MOST_IDLE_KILOBYTES, MOST_UNNAMED_PERCENT = 40, 1, 5, 0.1
NATIVE_FRAME = re.compile(r"(lib[^!]*|ld-[^!]*|dotnet|coreclr|vmlinux|\[?vdso]?)!")
MADE_METHOD = re.compile(r"\.Made([^_]+)_")
SPIN_METHOD = re.compile(r"Churn\.Spin(\w+)\(")


@dataclass
class Recorder:
    sampler: str
    trace: Path
    timer: subprocess.Popen[str]  # GNU time, since a child of Python would inherit Python's peak memory
    pid: int
    readings: list[tuple[float, float]] = field(default_factory=list)  # megabytes on the disk and in memory
    frames: Counter[str] = field(default_factory=Counter)


@contextmanager
def service(program: Path, *arguments: int) -> Iterator[int]:
    command = ["dotnet", str(program), *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        yield process.pid


def children_of(pid: int) -> list[int]:
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@contextmanager
def recording(jitstack: str, pid: int, sampler: str, trace: Path, *options: str) -> Iterator[Recorder]:
    command = [
        "time",
        "-f",
        "%M",
        "-o",
        f"{trace}.peak",
        jitstack,
        "collect",
        "-p",
        str(pid),
        "-o",
        str(trace),
    ]
    command += ["--sampler", sampler, *options]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as timer:
        assert timer.stderr and timer.stdin
        if not (line := timer.stderr.readline()).startswith("Recording"):
            raise SystemExit(line)
        recorder = Recorder(sampler, trace, timer, children_of(timer.pid)[0])
        try:
            yield recorder
        finally:
            if timer.poll() is None:
                stop(recorder)


def stop(recorder: Recorder) -> str:
    os.kill(recorder.pid, signal.SIGINT)
    return recorder.timer.communicate()[0]


def number_in(pid: int, file: str, name: str) -> int:
    return int(Path(f"/proc/{pid}/{file}").read_text().split(f"{name}:")[1].split()[0])


def cpu_seconds(pid: int) -> float:
    """Also of the threads that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def disk_megabytes(recorder: Recorder) -> float:
    """With the room that is set aside, and the file that has no name yet."""
    blocks = {}
    for link in Path(f"/proc/{recorder.pid}/fd").iterdir():
        with suppress(OSError):  # it has been closed
            if link.readlink().parent == recorder.trace.parent:
                status = link.stat()
                blocks[status.st_ino] = status.st_blocks
    return sum(blocks.values()) * 512 / 1e6


def check_names(jitstack: str, recorder: Recorder) -> None:
    """A made method calls only the Spin method of its own number."""
    command = [jitstack, "convert", str(recorder.trace), "--format", "folded", "-o", "-"]
    for line in subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines():
        stack, count = line.rsplit(" ", 1)
        frames = [frame for frame in stack.split(";")[2:] if not NATIVE_FRAME.match(frame)]
        recorder.frames["all"] += int(count) * len(frames)
        recorder.frames["unnamed"] += int(count) * sum(frame.endswith("!?") for frame in frames)
        for caller, callee in zip(frames, frames[1:], strict=False):
            if (spin := SPIN_METHOD.search(callee)) and not caller.endswith("!?"):
                made = MADE_METHOD.search(caller)
                recorder.frames["right" if made and made[1] == spin[1] else "wrong"] += int(count)


def measure_idle(jitstack: str, program: Path, seconds: float) -> None:
    print_heading(
        f"An idle service with {IDLE_THREADS} threads", "Recorder's CPU", "Service's CPU", "Written"
    )
    cases = [(sampler, rolls) for sampler in SAMPLERS for rolls in (True, False)]
    with ExitStack() as stack:
        pids = []
        for sampler, rolls in cases:
            target = stack.enter_context(service(program, 0, 0, IDLE_THREADS - 2))
            options = ["--keep-last", str(WINDOW_SECONDS)] if rolls else []
            trace = program.with_name(f"idle-{sampler}-{rolls}.nettrace")
            pids.append(
                (stack.enter_context(recording(jitstack, target, sampler, trace, *options)).pid, target)
            )

        def totals() -> list[tuple[float, float, float]]:
            return [
                (cpu_seconds(own), cpu_seconds(target), number_in(own, "io", "wchar")) for own, target in pids
            ]

        time.sleep(SETTLING_SECONDS)
        before = totals()
        time.sleep(seconds)
        for (sampler, rolls), first, last in zip(cases, before, totals(), strict=True):
            own, target_share, written = ((b - a) / seconds for a, b in zip(first, last, strict=True))
            has_target = sampler == "kernel"
            print_row(
                f"The {sampler}'s sampler" + (f", `--keep-last {WINDOW_SECONDS}s`" if rolls else ""),
                against(100 * own, MOST_IDLE_PERCENT if has_target else None, "%"),
                against(100 * target_share, None, "%"),
                against(written / 1000, MOST_IDLE_KILOBYTES if has_target else None, " kB/s"),
            )


def peaks(values: list[float]) -> str:
    parts = (values[len(values) * i // PARTS : len(values) * (i + 1) // PARTS] for i in range(PARTS))
    return ", ".join(f"{max(part):.1f}" for part in parts) + " MB"


def soak(jitstack: str, program: Path, seconds: float) -> None:
    with ExitStack() as stack:
        recorders = []
        for sampler in SAMPLERS:
            target = stack.enter_context(service(program, METHODS_PER_SECOND, WORK_MICROSECONDS, 3))
            trace = program.with_name(f"soak-{sampler}.nettrace")
            options = ("--keep-last", str(WINDOW_SECONDS))
            recorders.append(stack.enter_context(recording(jitstack, target, sampler, trace, *options)))
        start = checked = time.monotonic()
        while time.monotonic() - start < seconds:
            time.sleep(0.25)
            for recorder in recorders:
                recorder.readings.append(
                    (disk_megabytes(recorder), number_in(recorder.pid, "status", "VmRSS") / 1000)
                )
            if time.monotonic() - checked > SECONDS_BETWEEN_CHECKS:
                checked = time.monotonic()
                for recorder in recorders:
                    check_names(jitstack, recorder)
        closing_lines = [stop(recorder) for recorder in recorders]
    titles = (
        "Disk, by quarter",
        "Memory, by quarter",
        "Peak memory",
        "Managed frames unnamed",
        "Wrong names",
    )
    print_heading(f"A soak of {seconds / 60:.3g} minutes", *titles)
    for recorder in recorders:
        check_names(jitstack, recorder)
        frames = recorder.frames
        print_row(
            f"The {recorder.sampler}'s sampler",
            peaks([disk for disk, _ in recorder.readings]),
            peaks([memory for _, memory in recorder.readings]),
            against(int(Path(f"{recorder.trace}.peak").read_text()) / 1000, MOST_MEGABYTES, " MB"),
            against(100 * frames["unnamed"] / frames["all"], MOST_UNNAMED_PERCENT, "%")
            + f" of {frames['all']:,}",
            f"{frames['wrong']} of {frames['wrong'] + frames['right']:,}",
        )
    print("", *closing_lines, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jitstack")
    parser.add_argument("--soak-minutes", type=float, default=20, help="0 leaves the soak out")
    parser.add_argument("--idle-minutes", type=float, default=5, help="0 leaves the idle service out")
    arguments = parser.parse_args()
    require("dotnet", "time")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        os.environ["TMPDIR"] = name
        program = compile_program(CHURN.read_text(), folder / "Churn.dll")
        if arguments.idle_minutes > 0:
            measure_idle(arguments.jitstack, program, 60 * arguments.idle_minutes)
        if arguments.soak_minutes > 0:
            soak(arguments.jitstack, program, 60 * arguments.soak_minutes)


if __name__ == "__main__":
    main()
