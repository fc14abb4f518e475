"""How much the default recording, perf and dotnet-trace slow a busy program and a web service."""

import argparse
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from csharp import compile_program
from measuring import print_heading, print_row, require
from recording import WORKLOAD

# Without an argument it serves, and prints its port. With that port it is the client, which for each line
# "MILLISECONDS STEPS" prints how many requests of that much work were answered in that time.
WEB = """
using System; using System.Diagnostics; using System.Linq; using System.Net.Sockets; using System.Text;
using System.Threading; using Microsoft.AspNetCore.Builder; using Microsoft.AspNetCore.Http;
using Microsoft.Extensions.Hosting; using Microsoft.Extensions.Logging;
if (args.Length == 0) {
    var builder = WebApplication.CreateSlimBuilder();
    builder.Logging.ClearProviders();
    var app = builder.Build();
    app.Urls.Add("http://127.0.0.1:0");
    app.Run(context => {
        ulong x = 1;
        for (int steps = int.Parse(context.Request.Path.Value.AsSpan(1)); steps > 0; steps--)
            x = (x ^ x >> 31) * 6364136223846793005 + 1;
        context.Response.ContentLength = 1;
        return context.Response.WriteAsync(x % 2 == 0 ? "+" : "*");
    });
    app.Start();
    Console.WriteLine(new Uri(app.Urls.First()).Port);
    Console.ReadLine();
    return;
}
var clients = Enumerable.Range(0, 2).Select(_ => new TcpClient("127.0.0.1", int.Parse(args[0]))).ToArray();
while (Console.ReadLine()?.Split() is [var milliseconds, var work]) {
    byte[] request = Encoding.ASCII.GetBytes($"GET /{work} HTTP/1.1\\r\\nHost: x\\r\\n\\r\\n");
    long answers = 0, length = long.Parse(milliseconds);
    var clock = Stopwatch.StartNew();
    var threads = clients.Select(client => new Thread(() => {
        for (var answer = new byte[4096]; clock.ElapsedMilliseconds < length; ) {
            client.Client.Send(request);
            while (answer[client.Client.Receive(answer) - 1] is not ((byte)'+' or (byte)'*')) { }
            Interlocked.Increment(ref answers);
        }
    })).ToList();
    threads.ForEach(thread => thread.Start());
    threads.ForEach(thread => thread.Join());
    Console.WriteLine(answers);
}
"""
SWITCHES_PER_SECOND = 20_000
MOST_STEPS = 400_000
WARM_UP_SECONDS, SETTLING_SECONDS, TRIAL_SECONDS = 3, 0.5, 0.4
MOST_CPU_PERCENT, MOST_MEGABYTES = 5, 40

Command = list[str]


class Workload(NamedTuple):
    pid: int
    work: Callable[[float], int]  # for that many seconds; gives how much got done


class Run(NamedTuple):
    work: int
    switches_per_second: float
    cpu_percent: float = 0  # of the recorder, like the next two
    megabytes: float = 0
    messages: str = ""


def start(program: Path, *arguments: str) -> subprocess.Popen[str]:
    command = ["dotnet", str(program), *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)


def ask(process: subprocess.Popen[str], line: str) -> int:
    assert process.stdin and process.stdout
    process.stdin.write(line + "\n")
    return int(process.stdout.readline())


def thread_files(pid: int, name: str) -> Iterator[str]:
    for path in Path(f"/proc/{pid}/task").glob(f"*/{name}"):
        with suppress(OSError):  # the thread has ended
            yield path.read_text()


def switches(pid: int) -> int:
    return sum(int(text.split()[2]) for text in thread_files(pid, "schedstat"))


def cpu_seconds(pid: int) -> float:
    """With its descendants."""
    children = " ".join(thread_files(pid, "children")).split()
    own = sum(int(text.split()[0]) for text in thread_files(pid, "schedstat")) / 1e9
    return own + sum(cpu_seconds(int(child)) for child in children)


def run_alone(workload: Workload, seconds: float) -> Run:
    before = switches(workload.pid)
    work = workload.work(seconds)
    return Run(work, (switches(workload.pid) - before) / seconds)


def run_recorded(workload: Workload, seconds: float, recorder: Command, folder: Path) -> Run:
    """Work and CPU time are measured once the recording runs. Memory is the peak of all its life."""
    trace, peak = folder / "t.nettrace", folder / "peak"
    trace.unlink(missing_ok=True)
    command = [*recorder, "-p", str(workload.pid), "-o", str(trace)]
    # GNU time starts the command from a small process; a child of Python would inherit Python's peak memory.
    with subprocess.Popen(
        ["time", "-f", "%M", "-o", str(peak), *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as child:
        try:
            while not trace.exists() and child.poll() is None:
                time.sleep(0.01)
            workload.work(SETTLING_SECONDS)
            before = cpu_seconds(child.pid)
            run = run_alone(workload, seconds)
            used = cpu_seconds(child.pid) - before
        finally:
            has_lasted = child.poll() is None
            if has_lasted:
                os.killpg(child.pid, signal.SIGINT)
        messages = child.communicate()[1]
    if not has_lasted or child.returncode not in (0, 128 + signal.SIGINT):
        sys.exit(f"{' '.join(command)} exited with {child.returncode}\n{messages}")
    megabytes = int(peak.read_text().split()[-1]) * 1024 / 1e6
    return run._replace(cpu_percent=100 * used / seconds, megabytes=megabytes, messages=messages)


@contextmanager
def busy_program(folder: Path) -> Iterator[Workload]:
    with start(compile_program(WORKLOAD, folder / "Busy.dll")) as target:
        workload = Workload(target.pid, lambda seconds: ask(target, f"{seconds * 1000:.0f}"))
        workload.work(WARM_UP_SECONDS)
        yield workload


@contextmanager
def web_service(folder: Path) -> Iterator[Workload]:
    """Its requests get as much work as brings its switches to the wanted rate."""
    program = compile_program(WEB, folder / "Web.dll", "Microsoft.AspNetCore.App")
    with start(program) as server:
        assert server.stdout
        with start(program, server.stdout.readline().strip()) as client:

            def with_steps(steps: int) -> Workload:
                return Workload(server.pid, lambda seconds: ask(client, f"{seconds * 1000:.0f} {steps}"))

            with_steps(1000).work(2 * WARM_UP_SECONDS)
            fewest, most = 100, MOST_STEPS
            for _ in range(7):
                steps = round((fewest * most) ** 0.5)
                rate = run_alone(with_steps(steps), TRIAL_SECONDS).switches_per_second
                fewest, most = (steps, most) if rate > SWITCHES_PER_SECOND else (fewest, steps)
            yield with_steps(fewest)


def figure(values: list[float], unit: str, most: float | None = None) -> str:
    """The median and the range."""
    median = statistics.median(values)
    verdict = "" if most is None else f"; {'target' if median <= most else '**misses**'} {most}{unit}"
    return f"{median:.1f}{unit} ({min(values):.1f} to {max(values):.1f}{verdict})"


def print_runs(title: str, runs: dict[str, list[Run]], most_slowdown: float) -> None:
    alone = runs.pop("none")
    rate = statistics.median(run.switches_per_second for run in alone)
    print_heading(f"{title}, {rate:,.0f} switches a second", "Slowdown", "Recorder's CPU", "Its memory")
    usual = statistics.median(run.work for run in alone)
    print_row("No recorder: the noise", figure([100 * (usual / run.work - 1) for run in alone], "%"), "", "")
    for name, own in runs.items():
        is_ours = name == "jitstack"
        sampler = "kernel" if "Using the kernel's sampler" in own[0].messages else "runtime"
        slowdowns = [100 * (base.work / run.work - 1) for base, run in zip(alone, own, strict=True)]
        print_row(
            f"jitstack, with the {sampler}'s sampler" if is_ours else name,
            figure(slowdowns, "%", most_slowdown if is_ours else None),
            figure([run.cpu_percent for run in own], "%", MOST_CPU_PERCENT if is_ours else None),
            figure([run.megabytes for run in own], " MB", MOST_MEGABYTES if is_ours else None),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jitstack")
    parser.add_argument("--seconds", type=float, default=2, help="of work in each run")
    parser.add_argument("--runs", type=int, default=10, help="of each recorder, in turn")
    arguments = parser.parse_args()
    require("dotnet", "dotnet-trace", "perf", "time")
    recorders: dict[str, Command] = {
        "none": [],
        "jitstack": [arguments.jitstack, "collect"],
        "`perf record -g -F 1000`": ["perf", "record", "-g", "-F", "1000", "-e", "cpu-clock", "--no-buildid"],
        "dotnet-trace": ["dotnet-trace", "collect"],
    }
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TMPDIR"], folder = scratch, Path(scratch)
        for title, prepare, most in (("A busy program", busy_program, 3), ("A web service", web_service, 8)):
            runs: dict[str, list[Run]] = {name: [] for name in recorders}
            with prepare(folder) as workload:
                for turn in range(arguments.runs):
                    # Back and forth, so that a drift of the machine favours none.
                    for name, command in list(recorders.items())[:: -1 if turn % 2 else 1]:
                        if command:
                            runs[name].append(run_recorded(workload, arguments.seconds, command, folder))
                        else:
                            workload.work(SETTLING_SECONDS)
                            runs[name].append(run_alone(workload, arguments.seconds))
            print_runs(title, runs, most)


if __name__ == "__main__":
    main()
