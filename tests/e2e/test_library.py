"""The library's own ways in: relogging, the examples, and running out of memory."""

import json
from pathlib import Path

import request_traces
import task_traces
import waiting_traces
from clr import RUNDOWN, Method
from etl_builder import app_trace
from harness import CORPUS, DEMO, driver, needs_corpus, needs_judge
from nettrace_builder import SAMPLER, Nettrace
from symbol_cases import SymbolCase, cart, cart_etl, cart_nettrace
from test_symbol_servers import DLL, ServerCase


class Relog(SymbolCase):
    def edited(self, trace):
        for time, id in enumerate([5, 1, 3, 2, 5], 1):
            trace.event(time, id=id, payload=bytes([time]), stack=[0x1000 + time])
        out = self.folder / f"edited{self.saved}{trace.extension}"
        self.execute([driver("relog_edits"), trace, out])
        return out

    def test_events_are_dropped_moved_and_added(self):
        for trace in (app_trace(), Nettrace(), Nettrace(6)):
            out = self.jitstack("events", self.edited(trace), "--json", "--stacks").out
            events = [
                event for event in map(json.loads, out.splitlines()) if "Kernel" not in event["provider"]
            ]
            self.assertEqual(
                [(event["time"], event["id"], len(event.get("stack", []))) for event in events],
                [(0, 2, 1), (0.001, 5, 1), (0.003, 3, 1), (0.0035, 4, 0), (0.005, 5, 1)],
            )
            self.assertEqual(events[3]["cpu"], 0 if trace.extension == ".etl" else None)
            self.assertEqual(
                len(self.jitstack("events", self.edited(trace), "--event", "My-Echo").out.splitlines()), 2
            )

    def test_another_trace_is_not_replaced(self):
        other = Path(self.save(app_trace()))
        self.assertIn("is a trace", self.execute([driver("relog_edits"), app_trace(), other], status=1).err)
        self.assertEqual(other.read_bytes(), bytes(app_trace()))

    @needs_judge
    def test_the_judge_reads_the_result(self):
        for make in (app_trace, Nettrace):
            counts = self.judge(self.edited(make()))["rawCounts"]
            self.assertEqual(sum(count for name, count in counts.items() if name.endswith("(4)")), 1, counts)


class Examples(SymbolCase):
    def test_hottest(self):
        rows = [line.split(None, 1) for line in self.execute([driver("hottest"), DEMO]).out.splitlines()]
        self.assertEqual(
            rows, [[str(method["self"]), method["name"]] for method in self.report(DEMO)["methods"][:10]]
        )

    @needs_corpus
    @needs_judge
    def test_moving_an_early_rundown_to_the_end_gives_the_judge_its_names(self):
        moved = self.folder / "moved.nettrace"
        self.execute(
            [
                driver("move_events"),
                CORPUS / "recorded" / "noentry-net10.merged-inplace.nettrace",
                RUNDOWN,
                "inf",
                moved,
            ]
        )
        self.assertEqual(self.judge(moved)["cpuSamples"]["unknown"], 894)

    def test_a_time_outside_the_trace_is_refused(self):
        done = self.execute(
            [driver("move_events"), DEMO, SAMPLER, -1, self.folder / "out.nettrace"], status=1
        )
        self.assertIn("before the trace", done.err)
        self.assertFalse((self.folder / "out.nettrace").exists())


class Cancelling(ServerCase):
    def activities_cancelled(self, trace, symbols):
        """Wherever the work is cancelled, the next try gives the result of the last run, which is not."""
        self.environment.update(XDG_CACHE_HOME="", HOME="")  # no cache, so that each run downloads
        out = self.execute([driver("cancelling"), trace, symbols]).out
        runs = [line.split(" ", 2) for line in out.splitlines()]
        self.assertIn("Unlisted", runs[-1][2])
        self.assertEqual({result for _, _, result in runs}, {runs[-1][2]})
        self.assertEqual({code for _, code, _ in runs}, {"0", "9"})
        return {("reading", "downloading")[int(activity)] for activity, code, _ in runs if code == "9"}

    def test_a_download(self):
        self.serve(DLL, cart())
        self.server.handle_error = lambda *_: None  # the client hangs up
        self.assertIn("downloading", self.activities_cancelled(cart_etl(), self.url))

    def test_the_pass_that_places_an_image(self):
        trace = cart_nettrace(listed=1)  # too few to place it by
        self.assertEqual(self.activities_cancelled(trace, self.put("s/Cart.dll", cart())), {"reading"})


class OutOfMemory(SymbolCase):
    def fail_each_allocation(self, trace):
        method = Method("Main", 0x5000_0000)
        trace.load(1, method)
        trace.il_map(1, method, {0: 3})
        trace.sample(6, method.inside, 0x1234)
        words = [self.folder / f"out{trace.extension}", self.put("s/Cart.dll", cart()), trace]
        done = self.execute([driver("failing_allocations"), *words], status=(0, 1))
        self.assertRegex(done.out, r"^\d{4,} runs\n$")

    def test_etl(self):
        self.fail_each_allocation(cart_etl())

    def test_nettrace(self):
        self.fail_each_allocation(cart_nettrace())

    def test_context_switches(self):
        self.fail_each_allocation(waiting_traces.switched())

    def test_tasks(self):
        self.fail_each_allocation(task_traces.checkout().trace)

    def test_requests(self):
        self.fail_each_allocation(request_traces.orders().trace)

    def test_requests_by_tasks(self):
        self.fail_each_allocation(request_traces.orders_by_tasks().trace)

    def test_sampled_waits(self):
        self.fail_each_allocation(waiting_traces.sampled())

    def test_the_clocks_of_threads(self):
        self.fail_each_allocation(waiting_traces.sampled(has_clocks=True))
