"""Small traces in which threads wait for one another, for fuzzers and failing allocations."""

from struct import pack

from clr import RUNTIME, Method
from etl_builder import app_trace
from nettrace_builder import SAMPLER, Nettrace

MAIN, WORK = Method("Main", 0x10000), Method("Work", 0x20000)
SLEEP, ENTER = Method("Sleep", 0x30000), Method("Enter_Slowpath", 0x40000)
SLEEP.type, ENTER.type = "System.Threading.Thread", "System.Threading.Monitor"
START, END = 1, 2
OUTSIDE_MANAGED_CODE = pack("<I", 1)


def with_methods(trace):
    trace.module(0)
    for method in (MAIN, WORK, SLEEP, ENTER):
        trace.load(0, method)
    return trace


def wait_for_lock(trace, time, tid, owner):
    payload = bytes(3) + pack("<QQQ", 0x5000, 0x6000, owner)
    trace.clr(time, RUNTIME, 81, 2, payload, tid=tid, stack=[ENTER.inside, WORK.inside, MAIN.inside])


def collect_garbage(trace, time, until):
    trace.clr(time, RUNTIME, 9, 1, pack("<IIH", 1, 0, 0))
    trace.clr(time + 1, RUNTIME, 1, 1, pack("<4IH", 1, 2, 1, 0, 0))
    trace.clr(until - 1, RUNTIME, 2, 1, pack("<IIH", 1, 2, 0))
    trace.clr(until, RUNTIME, 3, 1, bytes(2))


def switched():
    """App waits for a file and then for Helper, which exits first."""
    trace = with_methods(app_trace())
    trace.process(1, START, pid=200, name="Helper.exe", parent=100)
    trace.thread(1, START, pid=200, tid=201)
    trace.file_name(1, 0, 0x7000, "C:\\orders.db")
    trace.switch(2, 0, 101)
    trace.sample(3, WORK.inside, MAIN.inside)
    collect_garbage(trace, 10, 200)
    trace.disk_start(210, 0x8000)
    trace.switch(211, 101, 0)
    trace.disk_read(400, 0x8000, 0x7000)
    trace.ready(401, 101)
    trace.switch(450, 0, 101)
    trace.stack(450.001, 450, [WORK.inside, MAIN.inside])
    trace.switch(500, 101, 201)
    trace.sample(600, 0x90000, pid=200, tid=201)
    trace.ready(1500, 101)
    trace.stack(1500.001, 1500, [0x90000], pid=200, tid=201)
    trace.switch(1600, 201, 101)
    trace.stack(1600.001, 1600, [MAIN.inside])
    trace.thread(1601, END, pid=200, tid=201)
    trace.process(1602, END, pid=200, name="Helper.exe", parent=100)
    trace.thread(1700, END)
    trace.process(1701, END)
    return trace


def sampled(has_clocks=False):
    """One thread works and then sleeps, and two others end up waiting for each other's locks."""
    trace = with_methods(Nettrace())
    collect_garbage(trace, 10, 90)
    wait_for_lock(trace, 150, 102, owner=103)
    wait_for_lock(trace, 160, 103, owner=102)
    for time in range(100, 900, 100):
        for tid, since, call in ((101, 500, SLEEP), (102, 200, ENTER), (103, 200, ENTER)):
            if time < since:
                trace.sample(time, WORK.inside, MAIN.inside, tid=tid)
            else:
                trace.event(time, SAMPLER, 0, 0, OUTSIDE_MANAGED_CODE, [call.inside, MAIN.inside], tid=tid)
        if has_clocks and time < 800:
            trace.thread_times(time + 100, 100, {101: (40, 30), 900: (5, 0)} if time < 500 else {})
    return trace
