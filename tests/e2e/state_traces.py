"""What the tests of running, ready and blocked time build their traces from, and read them with."""

import json
import re
from collections import Counter

from clr import Method
from etl_builder import KERNEL, PID, TID
from harness import Case

MS = 10**6
SLEEP, QUEUE, OTHER_PROCESS, EXECUTIVE = 4, 15, 17, 0  # the kernel's reasons for a wait
PREEMPTED = 1
MAIN, WORK, STOP = Method("Main", 0x10000), Method("Work", 0x20000), Method("OnStop", 0x30000)
DB_PID, DB_TID = 200, 201


def framework(type_name, name, start):
    method = Method(name, start, module=0x8000)
    method.type = type_name
    return method


THREAD_SLEEP = framework("System.Threading.Thread", "Sleep", 0x50000)
MONITOR_ENTER = framework("System.Threading.Monitor", "Enter_Slowpath", 0x51000)
POOL_WAIT = framework("System.Threading.LowLevelLifoSemaphore", "WaitForSignal", 0x52000)
FILE_READ = framework("Interop+Sys", "Read", 0x53000)


def with_methods(trace):
    trace.module(0)
    trace.module(0, module=0x8000, path="/dotnet/System.Private.CoreLib.dll")
    for method in (MAIN, WORK, STOP, THREAD_SLEEP, MONITOR_ENTER, POOL_WAIT, FILE_READ):
        trace.load(0, method)
    return trace


def resume(trace, time, *methods, pid=PID, tid=TID, cpu=0, **options):
    trace.switch(time, 0, tid, cpu, **options)
    trace.stack(
        time + 0.01, time, [method.inside for method in methods] or [KERNEL + 8], pid=pid, tid=tid, cpu=cpu
    )


def end_at(trace, time):
    trace.event(time)
    trace.duration = time
    return trace


class States(Case):
    def costs(self, metric, *words):
        """Milliseconds by stack, with methods by their own names."""
        short = Counter()
        for stack, ns in self.folded(*words, "--metric", metric).items():
            short[";".join(re.sub(r".*[.](\w+)\(.*", r"\1", frame) for frame in stack[2:])] += ns / MS
        return {stack: round(ms, 3) for stack, ms in short.items()}

    def threads(self, *words):
        listed = json.loads(self.jitstack("threads", "--json", *words).out)["threads"]
        return {thread["tid"]: thread for thread in listed}

    def timeline(self, *words):
        return json.loads(self.jitstack("timeline", "--json", *words).out)

    def report_and_page(self, *words):
        self.environment["BROWSER"] = "true"
        report = self.text("report", "--open", *words)
        return report, next(self.folder.glob("*/profile.html")).read_bytes()

    def text(self, *words):
        """On one line for each sentence."""
        return self.jitstack(*words, env={**self.environment, "COLUMNS": "1000"}).out
