"""Random schedules, whose times are known from the model that made them."""

import json
import random
from collections import Counter
from struct import pack

from etl_builder import END, START, Etl
from state_traces import (
    MS,
    PREEMPTED,
    States,
    end_at,
)


class Schedule:
    """A machine that is simulated one millisecond at a time, and counts each thread's states as it goes.
    A thread changes its state at most twice in an instant, and processors do not keep the order of those."""

    def __init__(self, seed, loss):
        self.random, self.loss = random.Random(seed), loss
        self.trace = Etl()
        self.processors = [0] * self.random.randint(1, 4)
        self.pids, self.states = {}, {}  # of the threads that are alive, by id
        self.ends, self.truth = {}, {}
        for pid in (100, 200):
            self.trace.process(0, pid=pid)
        for self.time in range(1, 300):
            self.changes = Counter()
            for _ in range(self.random.choice((0, 1, 1, 6))):
                self.random.choice(
                    (self.start, self.wake, self.wake, self.switch, self.switch, self.switch)
                )()
            for tid, state in self.states.items():
                self.truth.setdefault((self.pids[tid], tid), Counter())[state] += MS
        end_at(self.trace, 300)

    def any_that_is(self, state):
        tids = [tid for tid in self.states if self.states[tid] == state and self.changes[tid] < 2]
        return self.random.choice(tids) if tids else 0

    def change(self, tid, state):
        self.states[tid] = state
        self.changes[tid] += 1

    def is_recorded(self):
        is_lost = self.random.random() < self.loss
        self.trace.events_lost += is_lost
        return not is_lost

    def start(self):
        tid = self.random.randrange(4, 36, 4)
        if tid not in self.states and self.ends.get(tid) != self.time:
            self.pids[tid] = self.random.choice((100, 200))
            self.change(tid, "blocked")
            self.trace.thread(self.time, START, self.pids[tid], tid)

    def wake(self):
        tid = self.any_that_is("blocked")
        if tid:
            self.change(tid, "ready")
            if self.is_recorded():
                self.trace.ready(self.time, tid, self.random.randrange(len(self.processors)))

    def switch(self):
        cpu = self.random.randrange(len(self.processors))
        old, new = self.processors[cpu], self.any_that_is("ready")
        fate = self.random.choice(("blocked", "blocked", "ready", "ready", "ended"))
        if old and self.changes[old] == 2:
            return
        if old and fate == "ended":
            self.trace.kernel(
                self.time, 5, END, pack("<II", self.pids[old], old) + bytes(64), version=3, cpu=cpu
            )
            self.ends[old] = self.time
            del self.states[old]
        elif old:
            self.change(old, fate)
        if new:
            self.change(new, "running")
        self.processors[cpu] = new
        if (old or new) and self.is_recorded():
            self.trace.switch(
                self.time, old, new, cpu, state={"blocked": 5, "ready": PREEMPTED, "ended": 4}[fate]
            )


class Schedules(States):
    maxDiff = 2000

    def measured(self, trace):
        listed = json.loads(self.jitstack("threads", "--json", trace).out)["threads"]
        return {
            (t["pid"], t["tid"]): +Counter({s: t[f"{s}_ns"] for s in ("running", "ready", "blocked")})
            for t in listed
        }

    def test_each_state_is_what_a_simulation_counts(self):
        for seed in range(60):
            schedule = Schedule(seed, loss=0)
            self.assertEqual(self.measured(schedule.trace), schedule.truth, seed)

    def test_the_states_add_up_to_each_life_whatever_is_lost(self):
        for seed in range(60):
            schedule = Schedule(seed, loss=0.15)
            lives = {thread: states.total() for thread, states in schedule.truth.items()}
            self.assertEqual(
                {thread: states.total() for thread, states in self.measured(schedule.trace).items()},
                lives,
                seed,
            )
            self.assertEqual(
                self.report(schedule.trace, "--metric", "wall")["total"], sum(lives.values()), seed
            )
