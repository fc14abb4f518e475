"""Builds traces with the task events that .NET writes. Times are in milliseconds."""

from struct import pack

from clr import Method, utf16
from etl_builder import TID, Etl, app_trace
from nettrace_builder import Nettrace

TASKS = "System.Threading.Tasks.TplEventSource"
TASKS_GUID = "2e5dba47-a3d2-4d16-8ee0-6671ffdcd7b5"
CORE = 0x8000
METHODS = []


def method(type_name, name, module=None):
    made = Method(name, 0x10000 * (len(METHODS) + 1), **({"module": module} if module else {}))
    made.type, made.id = type_name, made.start
    METHODS.append(made)
    return made


MAIN, WORK = method("Shop.Program", "Main"), method("Shop.Program", "Work")
ORDER, REFUND, PAY = (method(f"Shop.Cart+<{name}>d__1", "MoveNext") for name in ("Order", "Refund", "Pay"))
POOL = method("System.Threading.ThreadPoolWorkQueue", "Dispatch", CORE)
BOX = method(
    "System.Runtime.CompilerServices.AsyncTaskMethodBuilder`1+AsyncStateMachineBox`1", "MoveNext", CORE
)
GET_STUB = method("Shop.Cache`1[System.__Canon]", "Get")
GET = method("Shop.Cache`1+<Get>d__0[System.__Canon]", "MoveNext")
LOG = method(TASKS, "Write", CORE)


class TaskTrace:
    """Stacks are given root first."""

    def __init__(self, container="nettrace"):
        self.trace = app_trace() if container == "etl" else Nettrace()
        self.extension = self.trace.extension
        self.trace.module(0)
        self.trace.module(0, module=CORE, path="/dotnet/System.Private.CoreLib.dll")
        for known in METHODS:
            self.trace.load(0, known)

    def __bytes__(self):
        return bytes(self.trace)

    def event(self, time, id, payload, stack=(), tid=TID):
        frames = [frame.inside for frame in (LOG, *reversed(stack))]
        if isinstance(self.trace, Etl):
            self.trace.event(time, TASKS_GUID, id, 0, payload, tid=tid)
            self.trace.stack(time, time, frames, tid=tid)
        else:
            self.trace.event(time, TASKS, id, 0, payload, frames, tid=tid)

    def sample(self, time, *stack):
        self.trace.sample(time, *(frame.inside for frame in reversed(stack)))

    def create(self, time, task, stack, name="Async: x"):
        self.event(time, 14, pack("<I", task) + utf16(name) + bytes(8), stack)

    def awaits(self, time, task, awaited, stack):
        self.event(time, 10, pack("<5I", 1, 0, awaited, 2, task), stack)

    def suspend(self, time, task, awaited, *stack):
        """An async method's first await."""
        self.create(time - 0.001, task, stack)
        self.awaits(time, task, awaited, stack)

    def end_await(self, time, awaited, tid=TID):
        self.event(time, 11, pack("<3I", 1, 0, awaited), [POOL], tid)

    def run(self, time, task):
        self.event(time, 17, pack("<II", task, 2), [POOL, BOX])

    def complete(self, time, task):
        self.event(time, 15, pack("<II", task, 1))
        self.event(time + 0.001, 18, pack("<I", 2))


def checkout(container="nettrace"):
    """Order and Refund each call Pay. Order's ends after 30 ms and works, and Refund's never does."""
    trace = TaskTrace(container)
    for time, caller, task in ((10, ORDER, 10), (20, REFUND, 20)):
        trace.suspend(time, task + 1, task + 2, MAIN, caller, PAY)
        trace.suspend(time + 0.5, task, task + 1, MAIN, caller)
    trace.end_await(40, 12)
    trace.run(40.1, 11)
    trace.sample(41, POOL, BOX, PAY, WORK)
    trace.complete(42, 11)
    trace.end_await(43, 11)
    trace.trace.event(100)
    return trace
