"""Async call chains, and the time of awaits."""

import json
import os
import re
import signal
import sqlite3
import urllib.request
from bisect import bisect
from collections import Counter, defaultdict
from contextlib import closing
from struct import pack

from etl_builder import TID
from harness import CORPUS, Case, driver, needs_corpus, needs_runtimes
from recording import Recording, dotnet
from task_traces import BOX, GET, GET_STUB, MAIN, ORDER, PAY, POOL, REFUND, WORK, TaskTrace, checkout

MS = 10**6
UNKNOWN = "[unknown async caller]"
LOGICAL = CORPUS / "logical"
WORKLOADS = CORPUS.parent / "workloads"


def short(frame):
    """An async method by its own name, like any other."""
    found = re.search(r"<(\w+)>d__\d+\.MoveNext|\.(\w+)\(", frame)
    return found[1] or found[2] if found else frame


class Chains(Case):
    def costs(self, *words, unit=1):
        costs = Counter()
        for stack, cost in self.folded(*words).items():
            costs[";".join(map(short, stack[2:]))] += cost / unit
        return dict(costs)

    def text(self, *words):
        return self.jitstack(*words, env={**self.environment, "COLUMNS": "1000"}).out

    def judge_chains(self, trace, *words):
        """Counts the samples in Spin that have the chain which the program logged, its end, or another."""
        logged = defaultdict(list)
        for line in self.jitstack("events", trace, "--json", "--event", "Truth:Enter").out.splitlines():
            event = json.loads(line)
            logged[event["tid"]].append((event["time"] * 1e9, event["fields"]["chain"].split(";")))
        path = self.folder / "chains.sqlite"
        self.jitstack("convert", trace, "--async", "--focus", "Awaits.Spin", "-o", path, *words)
        stacks = defaultdict(list)
        with closing(sqlite3.connect(path)) as database:
            query = (
                "SELECT stack_id, name FROM stack_frames JOIN methods ON id = method_id ORDER BY depth DESC"
            )
            for stack, name in database.execute(query):
                if name == UNKNOWN or re.match(r"Awaits!Awaits(\+<\w+>d__|\.Plain)", name):
                    stacks[stack].append(short(name))
            samples = database.execute(
                "SELECT time, tid, stack_id FROM samples JOIN threads ON id = thread_id"
            ).fetchall()
        verdicts = Counter()
        for time, tid, stack in samples:
            truth = logged[tid][bisect(logged[tid], time, key=lambda entry: entry[0]) - 1][1]
            chain = stacks[stack]
            is_part = chain[0] == UNKNOWN and chain[1:] == truth[len(truth) + 1 - len(chain) :]
            verdicts["right" if chain == truth else "unknown" if is_part else f"{chain} for {truth}"] += 1
        return verdicts


class Built(Chains):
    def test_a_continuation_is_under_its_callers(self):
        for container in ("nettrace", "etl"):
            trace = checkout(container)
            self.assertEqual(self.costs(trace, "--async"), {"Main;Order;Pay;Work": 1}, container)
            self.assertEqual(self.costs(trace), {"Dispatch;MoveNext;Pay;Work": 1})

    def test_reports_have_the_chains_unless_told_not_to(self):
        self.assertIn("Cart.Order", self.text("report", checkout(), "--metric", "samples"))
        self.assertNotIn("Cart.Order", self.text("report", checkout(), "--metric", "samples", "--no-async"))

    def test_nested_awaits_count_once_and_unfinished_ones_to_the_end(self):
        for container in ("nettrace", "etl"):
            costs = self.costs(checkout(container), "--metric", "awaits", unit=MS)
            self.assertEqual(costs, {"Main;Order;Pay": 30, "Main;Order": 3, "Main;Refund;Pay": 80}, container)

    def test_a_range_of_time_cuts_awaits_and_keeps_their_chains(self):
        costs = self.costs(checkout(), "--metric", "awaits", "--from", "30ms", "--to", "35ms", unit=MS)
        self.assertEqual(costs, {"Main;Order;Pay": 5, "Main;Refund;Pay": 5})

    def test_pending_awaits_are_listed_by_their_innermost(self):
        for command in ("report", "threads"):
            self.assertRegex(
                self.text(command, checkout()),
                r"Still awaiting.*\n +80.0 ms  Cart.Refund > Cart.Pay\n(\n|\Z)",
            )
        (pending,) = json.loads(self.text("threads", "--json", checkout()))["pending_awaits"]
        self.assertEqual(
            (pending["since"], list(map(short, pending["stack"]))), (0.02, ["Pay", "Refund", "Main"])
        )

    def test_tasks_that_are_awaited_together_cover_their_caller(self):
        trace = TaskTrace()
        trace.suspend(10, 1, 101, MAIN, ORDER, PAY)
        trace.suspend(11, 2, 102, MAIN, ORDER, REFUND)
        trace.create(11.5, 3, [MAIN, ORDER], "Task.WhenAll")
        trace.suspend(12, 4, 3, MAIN, ORDER)
        for time, awaited in ((20, 101), (31, 102), (32, 3)):
            trace.end_await(time, awaited)
        expected = {"Main;Order;Pay": 10, "Main;Order;Refund": 20, "Main;Order": 1}
        self.assertEqual(self.costs(trace, "--metric", "awaits", unit=MS), expected)

    def finish_pay(self, trace, *awaited):
        """Pay is task 1. Its await ends at 40 ms, and its completion ends the awaits of those tasks."""
        trace.end_await(40, 101)
        trace.run(40, 1)
        for task in (1, *awaited):
            trace.event(41, 15, pack("<II", task, 1))
        for task in awaited:
            trace.event(42, 11, pack("<3I", 1, 0, task), [POOL, BOX, PAY, POOL])
        return trace

    def test_a_task_that_is_passed_to_another_method_counts_once(self):
        for awaited in (1, 7):  # itself, and something that it completes, such as the task of WhenAny
            trace = TaskTrace()
            trace.suspend(10, 1, 101, MAIN, ORDER, PAY)
            trace.suspend(11, 2, awaited, MAIN, ORDER, REFUND)
            trace.suspend(12, 3, 2, MAIN, ORDER)
            self.finish_pay(trace, awaited).end_await(42, 2)
            expected = {"Main;Order;Pay": 30, "Main;Order;Refund": 2}
            self.assertEqual(self.costs(trace, "--metric", "awaits", unit=MS), expected)
            costs = self.costs(trace, "--metric", "awaits", "--from", "35ms", unit=MS)
            self.assertEqual(costs, expected | {"Main;Order;Pay": 5})

    def test_a_task_behind_a_timeout_or_a_continuation_counts_once(self):
        for name in (None, "Task.ContinueWith: x"):
            trace = TaskTrace()
            trace.suspend(10, 1, 101, MAIN, ORDER, PAY)
            if name:
                trace.create(10.5, 7, [MAIN, ORDER], name)
            trace.suspend(11, 2, 7, MAIN, ORDER)
            if name:
                trace.end_await(40, 101)
                trace.end_await(42, 7)
            else:
                self.finish_pay(trace, 7)
            costs = self.costs(trace, "--metric", "awaits", unit=MS)
            self.assertEqual(costs, {"Main;Order;Pay": 30, "Main;Order": 2}, name)

    def test_an_await_of_background_work_keeps_its_time(self):
        trace = TaskTrace()
        trace.suspend(10, 1, 101, MAIN, ORDER, PAY)
        trace.suspend(11, 2, 102, MAIN, ORDER)
        trace.end_await(12, 102)
        trace.suspend(20, 3, 1, MAIN, REFUND)
        costs = self.costs(self.finish_pay(trace, 1), "--metric", "awaits", unit=MS)
        self.assertEqual(costs, {"Main;Order;Pay": 30, "Main;Order": 1, "Main;Refund": 22})

    def test_a_continuation_is_not_under_the_code_that_made_it_due(self):
        for is_announced, options, caller in ((0, 0, "Main"), (0, 0x200, UNKNOWN), (1, 0x200, "Main;Order")):
            trace = TaskTrace()
            if is_announced:
                trace.create(1, 5, [MAIN, ORDER], "Task.ContinueWith: x")
            trace.event(10, 7, pack("<6I", 1, 0, 5, 0, options, 1), [MAIN])
            trace.run(11, 5)
            trace.sample(12, POOL, BOX, WORK)
            self.assertEqual(self.costs(trace, "--async"), {f"{caller};Work": 1})

    def test_a_task_from_before_the_trace_has_an_unknown_caller(self):
        trace = TaskTrace()
        trace.run(10, 7)
        trace.sample(11, POOL, BOX, PAY, WORK)
        self.assertEqual(self.costs(trace, "--async"), {f"{UNKNOWN};Pay;Work": 1})

    def test_a_loss_that_hides_a_change_of_task_gives_no_wrong_caller(self):
        trace = TaskTrace()
        trace.suspend(10, 1, 101, MAIN, ORDER, PAY)
        trace.suspend(11, 2, 102, MAIN, REFUND, PAY)
        trace.run(20, 1)
        trace.trace.lose(4)
        trace.sample(30, POOL, BOX, PAY, WORK)
        trace.complete(31, 2)
        self.assertEqual(self.costs(trace, "--async"), {f"{UNKNOWN};Pay;Work": 1})

    def test_an_await_whose_end_is_missing_is_not_pending(self):
        trace = TaskTrace()
        trace.suspend(10, 1, 101, MAIN, PAY)
        trace.run(20, 1)
        trace.sample(21, POOL, BOX, PAY)
        self.assertNotIn("awaiting", self.text("report", trace))

    def test_tasks_that_start_each_other_without_end_have_bounded_stacks(self):
        trace = TaskTrace()
        trace.create(1, 1, [MAIN, PAY])
        for task in range(1, 2000):
            trace.run(10 * task, task)
            trace.create(10 * task + 1, task + 1, [POOL, BOX, PAY, PAY])
            trace.sample(10 * task + 2, POOL, BOX, PAY)
            trace.complete(10 * task + 3, task)
        stacks = self.folded(trace, "--async")
        self.assertLess(max(map(len, stacks)), 600)
        self.assertEqual({short(stack[2]) for stack in stacks}, {"Main", "[earlier async callers]"})

    def test_stacks_are_bounded_also_when_only_awaits_have_events(self):
        trace = TaskTrace()
        trace.awaits(1, 1, 10001, [MAIN, PAY])
        for task in range(1, 2000):
            trace.end_await(10 * task, 10000 + task)
            trace.awaits(10 * task + 1, task + 1, 10001 + task, [POOL, BOX, PAY, WORK, PAY])
        self.assertIn(max(map(len, self.folded(trace, "--metric", "awaits"))), range(500, 600))

    def test_an_async_method_of_a_generic_class_has_one_frame(self):
        trace = TaskTrace()
        trace.sample(1, MAIN, GET_STUB, GET)
        trace.suspend(2, 1, 101, MAIN, GET_STUB, GET)
        self.assertEqual([len(stack[2:]) for stack in self.folded(trace, "--async")], [2])

    def test_a_row_says_when_it_has_only_a_part_of_its_awaits(self):
        trace = TaskTrace()
        for start in (100, 200):
            trace.suspend(start, start + 1, start + 2, MAIN, ORDER, PAY)
            trace.suspend(start + 1, start, start + 1, MAIN, ORDER)
            trace.end_await(start + 30, start + 2)
            trace.end_await(start + 51, start + 1)
        trace.sample(300, MAIN)
        report = self.text("report", trace)
        self.assertIn("60.0 ms  Cart.Order > Cart.Pay; 2 awaits of 30.0 ms", report)
        self.assertIn("42.0 ms  Cart.Order; part of 2 awaits of 50.0 ms", report)

    def trimmed(self, trace, *words):
        path = self.folder / f"trimmed{words[0]}{trace.extension}"
        self.jitstack("trim", trace, "-o", path, *words)
        return path

    def pending(self, trace):
        listed = json.loads(self.text("threads", "--json", trace))["pending_awaits"]
        return [";".join(map(short, reversed(entry["stack"]))) for entry in listed]

    def test_a_trim_by_time_cuts_awaits_and_leaves_only_the_true_ones_pending(self):
        for container in ("nettrace", "etl"):
            trace = checkout(container)
            trace.sample(25, MAIN)
            path = self.trimmed(trace, "--to", "30ms")
            self.assertEqual(self.pending(path), ["Main;Refund;Pay"], container)
            costs = self.costs(path, "--metric", "awaits", unit=MS)
            self.assertEqual(costs, {"Main;Order;Pay": 20, "Main;Refund;Pay": 10}, container)

    def test_trims_of_different_times_go_together_although_both_end_an_await(self):
        for container in ("nettrace", "etl"):
            trace = checkout(container)
            trace.sample(25, MAIN)
            parts = (self.trimmed(trace, side, "30ms") for side in ("--to", "--from"))
            costs = self.costs(*parts, "--metric", "awaits", unit=MS)
            self.assertAlmostEqual(costs.pop("Main;Refund;Pay"), 80, delta=0.01)
            self.assertEqual(costs, {"Main;Order;Pay": 30, "Main;Order": 3}, container)

    def test_a_trim_by_thread_keeps_the_ends_of_its_awaits(self):
        trace = TaskTrace()
        trace.sample(1, MAIN)
        trace.suspend(10, 1, 101, MAIN, PAY)
        trace.end_await(30, 101, tid=TID + 1)
        trace.sample(100, MAIN)
        path = self.trimmed(trace, "--thread", TID)
        self.assertEqual(self.pending(path), [])
        self.assertEqual(self.costs(path, "--metric", "awaits", unit=MS), {"Main;Pay": 20})


@needs_corpus
class Recorded(Chains):
    def test_each_sample_has_its_true_chain(self):
        for version in (8, 10):
            verdicts = self.judge_chains(LOGICAL / f"awaits-net{version}.nettrace.xz")
            self.assertEqual(list(verdicts), ["right"])
            self.assertGreater(verdicts["right"], 100)

    def test_without_some_events_no_chain_is_wrong(self):
        verdicts = Counter()
        losses = ((10, "silent"), (10, "marked"), (30, "marked"))
        for seed in range(24):
            trace = self.folder / f"{seed}.nettrace"
            source = LOGICAL / f"awaits-net{(8, 10)[seed % 2]}.nettrace.xz"
            self.execute([driver("drop_task_events"), source, trace, seed, *losses[seed % 3]])
            verdicts += self.judge_chains(trace)
        self.assertEqual(set(verdicts), {"right", "unknown"}, verdicts)
        self.assertGreater(verdicts["right"], verdicts["unknown"])

    def test_awaits_last_as_long_as_the_program_measured(self):
        for version in (8, 10):
            trace = LOGICAL / f"awaits-net{version}.nettrace.xz"
            measured = defaultdict(list)
            for line in self.text("events", trace, "--json", "--event", "Truth:Waited").splitlines():
                fields = json.loads(line)["fields"]
                measured[fields["site"]].append(int(fields["nanoseconds"]))
            report = self.report(trace, "--metric", "awaits", "--lines", "--symbols", LOGICAL)
            for site, line in (("Repo, first", 50), ("Repo, second", 54)):
                (ours,) = (
                    entry for entry in report["awaits"] if entry["name"].endswith(f"[Awaits.cs:{line}]")
                )
                self.assertEqual(ours["count"], len(measured[site]))
                self.assertAlmostEqual(ours["ns"], sum(measured[site]), delta=ours["count"] * MS / 2)
            # Task.Run and a pooled ValueTask lie between these and the awaits that are nested in them.
            for method in report["methods"]:
                if re.search(r"Awaits.cs:(60|115)\]", method["name"]):
                    self.assertLess(method["self"], method["total"] / 2, method)


@needs_corpus
@needs_runtimes
class Live(Chains, Recording):
    @classmethod
    def setUpClass(cls):
        pass

    def stop(self, recorder):
        recorder.send_signal(signal.SIGINT)
        self.finish(recorder)

    def test_chains_in_optimized_code_with_both_samplers(self):
        program = self.save((LOGICAL / "Awaits.dll").read_bytes(), "Awaits.dll")
        options = {"rollForward": "Major", "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}}
        self.save(json.dumps({"runtimeOptions": options}).encode(), "Awaits.runtimeconfig.json")
        for version in ("8", "10"):
            # With these, methods reach tier 1 in the first rounds.
            tiering = {"DOTNET_TC_CallCountThreshold": "2", "DOTNET_TC_CallCountingDelayMs": "0"}
            target = self.spawn([dotnet(version), program, 6], env=self.environment | tiering)
            self.assertEqual(target.stdout.readline(), "ready\n")
            for sampler in ("runtime", "auto"):
                recorder = self.record(
                    "-p", target.pid, "--profile", "async", "--providers", "Truth", "--sampler", sampler
                )
                self.assertEqual(self.tell(target, ""), "ready")
                self.stop(recorder)
                verdicts = self.judge_chains(recorder.trace)
                self.assertGreaterEqual(
                    verdicts["right"], 0.99 * verdicts.total(), (version, sampler, verdicts)
                )
                self.assertGreater(verdicts["right"], 50)
            tiers = self.text("report", recorder.trace, "--metric", "samples", "--by-version", "-n", 0)
            self.assertRegex(tiers, r"Awaits.Repo.* \[tier 1\]")

    def test_a_web_service_that_starts_slowly_awaits_and_hangs(self):
        program = self.compile(WORKLOADS / "Shop.cs", web=True)
        self.environment |= {"SLOW_START": "1", "HANG": "async"}
        recorder = self.record("--profile", "async", "--show-child-io", "--", dotnet("10"), program)
        while not (line := recorder.stdout.readline()).startswith("ready"):
            self.assertTrue(line)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _ in range(3):
            opener.open((self.folder / "url").read_text() + "/checkout").read()
        pid = self.info(recorder.trace)["processes"][0]["pid"]
        os.kill(pid, signal.SIGTERM)
        pending = r"Still awaiting.*\n.*Outbox.StopAsync > Outbox.Flush"
        self.eventually(lambda: re.search(pending, self.text("report", recorder.trace)), pause=0.3)
        os.kill(pid, signal.SIGKILL)
        recorder.wait(timeout=120)
        report = self.text("report", recorder.trace, "-n", 30)
        self.assertRegex(
            report, r"Checkout.Run > Payment.Authorize > Gateway.Call; 3 awaits of ([2-9]\d\d m|\S+ )s"
        )
        self.assertRegex(report, pending)
        self.assertRegex(report, r"Boot.LoadConfig\(\): sleeping")
        self.assertRegex(report, r"Boot.BuildIndex")
        self.assertRegex(report, r"(\d s|9\d\d ms)  .*Warmup.StartAsync")
