"""Builds traces with the events of ASP.NET Core's requests. Times are in milliseconds."""

from struct import pack, unpack

from clr import utf16
from etl_builder import PID, TID, Etl, app_trace
from nettrace_builder import Nettrace
from task_traces import MAIN, METHODS, TASKS, TASKS_GUID, WORK

HOSTING = "Microsoft.AspNetCore.Hosting"
GUIDS = {HOSTING: "9ded64a4-414c-5251-dcf7-1e4e20c15e70", TASKS: TASKS_GUID}
NONE = bytes(16)
OTHER_TID = TID + 1


def activity(nibbles):
    """The id whose path is written so: "14" is //1/4, and "1c2b" is //1/43."""
    path = bytes.fromhex(nibbles.ljust(24, "0"))
    return path + pack("<I", (sum(unpack("<3I", path)) + 0x599D99AD) % 2**32 ^ PID)


def numbered(number):
    return activity("1f" + pack("<I", number).hex())


class RequestTrace:
    def __init__(self, container="nettrace"):
        self.trace = app_trace() if container == "etl" else Nettrace(6)
        self.extension = self.trace.extension
        self.current, self.labels = {}, {NONE: 0}
        self.trace.module(0)
        for known in METHODS[:2]:
            self.trace.load(0, known)

    def __bytes__(self):
        return bytes(self.trace)

    def event(self, time, provider, id, payload, own=NONE, tid=TID):
        if isinstance(self.trace, Etl):
            self.trace.event(time, GUIDS[provider], id, 0, payload, tid=tid, activity=own)
            return
        if own not in self.labels:
            self.labels[own] = len(self.labels)
            self.trace.block("Labels", pack("<IIB", self.labels[own], 1, 0x81) + own)
        self.trace.event(time, provider, id, 0, payload, tid=tid, labels=self.labels[own])

    def switch(self, time, own=NONE, tid=TID):
        self.event(time, TASKS, 25, own, self.current.get(tid, NONE), tid)
        self.current[tid] = own

    def start(self, time, path, own=NONE, tid=TID, method="GET"):
        if own != NONE:
            self.switch(time - 0.001, own, tid)
        self.event(time, HOSTING, 3, utf16(method) + utf16(path), own, tid)

    def stop(self, time, own=NONE, tid=TID):
        if own != NONE:
            self.switch(time - 0.001, NONE, tid)
        self.event(time, HOSTING, 4, b"", own, tid)

    def sample(self, time, method=WORK, tid=TID):
        self.trace.sample(time, method.inside, tid=tid)

    def create(self, time, task, name="Async: <Handle>d__1", tid=TID):
        self.event(time, TASKS, 14, pack("<I", task) + utf16(name) + bytes(8), tid=tid)

    def run(self, time, task, tid=TID):
        self.event(time, TASKS, 17, pack("<II", task, 2), tid=tid)

    def leave(self, time, tid=TID):
        self.event(time, TASKS, 18, pack("<I", 2), tid=tid)


def orders(container="nettrace"):
    """Two orders have 3 samples and 1, a login that never ends has 2, and 2 are in no known request."""
    trace = RequestTrace(container)
    first, second, login = activity("12"), activity("1c2b"), activity("1c2c")
    trace.start(10, "/orders/17?token=hunter2", first)
    trace.sample(11)
    trace.sample(13)
    trace.switch(14)
    trace.sample(15, MAIN)
    trace.start(16, "/login;session=hunter2", login, method="POST")
    trace.sample(17)
    trace.start(20, "/orders/18", second)
    trace.switch(21, activity("1c2b31"))  # a call that it makes
    trace.sample(22)
    trace.switch(23, activity("19"))  # of a request that began before the trace
    trace.sample(24, MAIN)
    trace.switch(25, first)
    trace.sample(26, MAIN)
    trace.stop(30, first)
    trace.stop(60, second)
    trace.switch(61, login)
    trace.sample(62)
    trace.trace.event(116)
    return trace


def orders_by_tasks():
    """Without activities. /a has 3 samples, /b has 2, and 3 are in no request."""
    trace = RequestTrace()
    trace.start(10, "/a")
    trace.sample(11)
    trace.create(12, 1)
    trace.create(12.1, 2, "Async: <ProcessRequests>d__238`1")
    trace.sample(13, MAIN)
    trace.run(20, 9)  # of a connection that is older than the trace
    trace.start(21, "/b")
    trace.create(22, 3)
    trace.leave(23)
    trace.sample(24, MAIN)
    trace.run(30, 1)
    trace.sample(31)
    trace.run(32, 3)
    trace.sample(33)
    trace.sample(34)
    trace.leave(35)
    trace.run(36, 77)
    trace.sample(37, MAIN)
    trace.leave(38)
    trace.sample(39)
    trace.run(40, 2)
    trace.stop(40.0)
    trace.leave(41)
    trace.leave(42)
    trace.run(50, 9)
    trace.stop(71)
    trace.leave(72)
    return trace
