"""Small traces for the tests of the HTML page. Times are in milliseconds."""

from clr import Method
from cost_traces import CostTrace
from etl_builder import PID, TID, app_trace
from nettrace_builder import Nettrace
from waiting_traces import END

MAIN, WORK, LEAF, IDLE = (
    Method(name, 0x10000 * i) for i, name in enumerate(["Main", "Work", "Leaf", "Idle"], 1)
)


def method_of(type_name, name, start, **options):
    method = Method(name, start, **options)
    method.type = type_name
    return method


def profile(idle_samples=3):
    """Main has Work (60%, most of it in Leaf by way of itself), then Idle (30%), then Leaf (10%)."""
    trace = Nettrace()
    stacks = (
        [(WORK, MAIN)] * 2 + [(LEAF, WORK, WORK, MAIN)] * 4 + [(LEAF, MAIN)] + [(IDLE, MAIN)] * idle_samples
    )
    for i, stack in enumerate(stacks):
        trace.sample(1000 * i, *(method.inside for method in stack), tid=101 + (IDLE in stack))
    trace.rundown(1000 * (len(stacks) - 1), [MAIN, WORK, LEAF, IDLE])
    return trace


def two_processes():
    trace = app_trace()
    trace.process(0, pid=200, name="Other.exe")
    trace.thread(0, pid=200, tid=201)
    trace.image(0, "C:\\Windows\\clr.dll", 0x900000)
    for time in (1, 2, 3):
        trace.sample(time, WORK.inside, MAIN.inside, 0x900010, 0x900020, 0x900030)
    trace.sample(4, IDLE.inside, pid=200, tid=201)
    trace.bare_sample(5, LEAF.inside)
    trace.rundown(6, [MAIN, WORK, LEAF])
    trace.rundown(6, [IDLE], pid=200, tid=201)
    return trace


def many_methods(count):
    """Main calls M0 most, M1 a little less, and so on. The last calls Leaf."""
    trace = Nettrace()
    methods = [Method(f"M{i}", 0x100000 + 0x1000 * i) for i in range(count)]
    for i, method in enumerate(methods):
        for _ in range(count - i):
            trace.sample(i, *[LEAF.inside] * (i == count - 1), method.inside, MAIN.inside)
    trace.rundown(count, [MAIN, LEAF, *methods])
    return trace


def costs():
    """Allocations, exceptions that start in the runtime's helper, and contention."""
    built = CostTrace()
    helper = method_of("System.Runtime.EH", "DispatchEx", 0x80000)
    built.trace.load(0, helper)
    built.tick(1, 100_000)
    built.tick(2, 300_000, "System.String")
    built.throw(3, method=helper)
    built.wait(4)
    built.wake(9)
    return built


def shutdown(quick_exits=3):
    """Services exit from 1 s on. App is last: from 1.1 s to 3 s it waits for Db, which reads a file."""
    trace = app_trace()
    trace.module(0)
    for method in (MAIN, WORK):
        trace.load(0, method)
    trace.process(0, pid=200, name="Db.exe")
    trace.thread(0, pid=200, tid=201)
    trace.image(0, "C:\\Store.dll", 0x70000, pid=200)
    trace.file_name(0, 0, 0x7000, "C:\\orders.db")
    for i in range(quick_exits):
        trace.process(0, pid=300 + i, name="Service.exe")
    trace.switch(2, 0, TID)
    trace.switch(2, 0, 201, cpu=1)
    trace.sample(500, WORK.inside, MAIN.inside)
    for i in range(quick_exits):
        trace.process(1000 + i * i / 10, END, pid=300 + i, name="Service.exe")
    trace.switch(1100, TID, 0)
    trace.disk_start(1200, 0x8000, tid=201)
    trace.switch(1201, 201, 0, cpu=1)
    trace.disk_read(2900, 0x8000, 0x7000, tid=201)
    trace.switch(2901, 0, 201, cpu=1)
    trace.stack(2901.001, 2901, [0x70010], pid=200, tid=201, cpu=1)
    trace.ready(3000, TID, cpu=1)
    trace.stack(3000.001, 3000, [0x70020], pid=200, tid=201, cpu=1)
    trace.thread(3010, END, pid=200, tid=201)
    trace.process(3011, END, pid=200, name="Db.exe")
    trace.switch(3300, 0, TID)
    trace.stack(3300.001, 3300, [WORK.inside, MAIN.inside])
    trace.thread(3500, END)
    trace.process(3501, END, pid=PID)
    trace.duration = 3600
    return trace
