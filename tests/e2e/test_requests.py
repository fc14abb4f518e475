"""The cost of ASP.NET Core's requests, and activity ids."""

import json
import signal
import urllib.request
from bisect import bisect
from collections import Counter, defaultdict
from uuid import UUID

from harness import CORPUS, Case, driver, needs_corpus, needs_runtimes, parse_folded
from recording import Recording, dotnet
from request_traces import OTHER_TID, RequestTrace, activity, numbered, orders, orders_by_tasks
from task_traces import checkout

MS = 10**6
LOGICAL = CORPUS / "logical"


class Requests(Case):
    def routes(self, *words, metric="samples"):
        report = self.report(*words, "--by-request", "--metric", metric)
        self.assertEqual(sum(row["cost"] for row in report["routes"]), report["total"])
        return {row["route"]: row for row in report["routes"]}

    def costs(self, *words, **options):
        return {route: row["cost"] for route, row in self.routes(*words, **options).items()}

    def counts(self, *words):
        return {route: row["count"] for route, row in self.routes(*words).items() if route}

    def events(self, *words):
        return [json.loads(line) for line in self.jitstack("events", *words, "--json").out.splitlines()]


class Built(Requests):
    def test_each_route_has_its_count_lengths_and_cost(self):
        for container in ("nettrace", "etl"):
            routes = self.routes(orders(container))
            self.assertEqual(
                [
                    [row[key] for key in ("route", "count", "unfinished", "median_ns", "p99_ns", "cost")]
                    for row in routes.values()
                ],
                [
                    ["GET /orders/{id}", 2, 0, 20 * MS, 40 * MS, 4],
                    ["POST /login", 1, 1, None, None, 2],
                    [None, 0, 0, None, None, 2],
                ],
            )

    def test_the_text_lists_what_never_ended(self):
        text = self.jitstack("report", orders(), "--by-request", "--metric", "samples").out
        self.assertRegex(text, r"2 +20.0 ms +40.0 ms +4 +50.0% +GET /orders/\{id\}\n")
        self.assertRegex(text, r"2 +25.0% +\[no known request\]\n")
        self.assertRegex(text, r"Unfinished at the end.*\n +100 ms  POST /login\n")

    def test_filters(self):
        trace = self.save(orders())
        for text, samples in (("/orders/17", 3), ("get /ORDERS/{id}", 4), ("/o*/18", 1), ("POST", 2)):
            self.assertEqual(sum(self.folded(trace, "--request", text).values()), samples, text)
        self.assertEqual(self.report(trace, "--request", "/18", "--request", "login")["total"], 3)
        self.assertEqual(self.costs(trace, "--request", "17"), {"GET /orders/{id}": 3})
        self.assertEqual(
            self.costs(trace, "--focus", "Main"), {"GET /orders/{id}": 1, "POST /login": 0, None: 2}
        )
        self.assertEqual(self.counts(trace, "--from", "35ms"), {"GET /orders/{id}": 1, "POST /login": 1})
        self.assertEqual(self.counts(trace, "--to", "15ms"), {"GET /orders/{id}": 1})

    def test_errors_name_the_way_out(self):
        self.assertIn("--profile requests", self.error("report", checkout(), "--by-request"))
        self.assertIn(
            "--by-request",
            self.error("convert", orders(), "--request", "/no", "--format", "folded", "-o", "-"),
        )
        self.assertIn("--request", self.error("report", orders(), "--by-request", "--tree", status=2))

    def test_query_strings_stay_out(self):
        trace = orders()
        trace.start(120, "/hangs?key=hunter2", activity("17"))
        trace.start(121, "/escaped%3Fkey=hunter2", activity("18"))
        trace = self.save(trace)
        for words in ((), ("--json",)):
            out = self.jitstack("report", trace, "--by-request", *words).out
            self.assertIn("GET /hangs", out)
            self.assertNotIn("hunter2", out)
        self.assertEqual(self.report(trace, "--request", "hunter2")["total"], 0)

    def test_tasks_inherit_their_creators_request(self):
        routes = self.routes(orders_by_tasks())
        self.assertEqual(
            {route: (row["cost"], row["median_ns"]) for route, row in routes.items()},
            {"GET /a": (3, 30 * MS), "GET /b": (2, 50 * MS), None: (3, None)},
        )

    def test_work_that_outlives_its_request_is_in_none(self):
        trace = RequestTrace()
        trace.start(1, "/a", activity("12"))
        trace.switch(2, activity("12"), OTHER_TID)
        trace.sample(3, tid=OTHER_TID)
        trace.stop(4, activity("12"))
        trace.start(5, "/b", activity("13"))
        trace.sample(6, tid=OTHER_TID)
        self.assertEqual(self.costs(trace), {"GET /a": 1, "GET /b": 0, None: 1})

    def test_a_thread_that_lost_events_is_in_no_known_request(self):
        trace = RequestTrace()
        trace.start(1, "/a", activity("12"))
        trace.sample(2)
        trace.switch(3)
        trace.switch(4, activity("12"))
        trace.trace.lose(4)  # to another request, and back
        trace.sample(5)
        trace.switch(6)
        trace.switch(7, activity("12"))
        trace.sample(8)
        self.assertEqual(self.costs(trace), {"GET /a": 2, None: 1})
        by_tasks = orders_by_tasks()
        by_tasks.trace.lose(1)
        by_tasks.trace.event(80)
        self.assertEqual(self.costs(by_tasks), {"GET /a": 0, "GET /b": 0, None: 8})
        self.assertEqual(self.report(by_tasks, "--by-request")["requests_of_unknown_cost"], 2)

    def serve(self, paths):
        trace = RequestTrace()
        for i, path in enumerate(paths):
            trace.start(i + 1, path, numbered(i))
            trace.stop(i + 1 + (i + 1) / (len(paths) + 1), numbered(i))
            if i % 500 == 0:
                trace.trace.flush()
        return trace

    def test_paths_that_differ_in_ids_or_names_share_a_row(self):
        names = ["".join(chr(97 + int(digit)) for digit in str(i)) for i in range(3000)]
        paths = ["/v2/" + id for id in ("7", "2024-03-05", str(UUID(int=2**127)), "facade12345", "sha256")]
        paths += [f"/users/{name}/cart" for name in names] + ["/users/search"] * 100
        paths.insert(0, "/users/search")
        self.assertEqual(
            self.counts(self.serve(paths)),
            {"GET /v2/{id}": 4, "GET /v2/sha256": 1, "GET /users/*/cart": 3000, "GET /users/search": 101},
        )

    def test_a_word_before_a_number_keeps_routes_apart(self):
        paths = ["/sales2024", "/costs2024", "/ORD-12345", "/ORD-67890"]
        self.assertEqual(
            self.counts(self.serve(paths)), {"GET /sales{id}": 1, "GET /costs{id}": 1, "GET /ORD-{id}": 2}
        )

    def test_case_and_a_closing_slash_split_no_route(self):
        paths = ["/Orders/1", "/orders/2/", "/ORDERS/3", "/", "/orders/", "/orders", "/old/orders"]
        self.assertEqual(
            self.counts(self.serve(paths)),
            {"GET /Orders/{id}": 3, "GET /": 1, "GET /Orders": 2, "GET /old/orders": 1},
        )

    def test_percentiles_are_within_two_percent(self):
        row = self.routes(self.serve(["/a"] * 999))["GET /a"]
        self.assertAlmostEqual(row["median_ns"], 500_000, delta=10_000)
        self.assertAlmostEqual(row["p99_ns"], 990_000, delta=19_800)

    def test_a_trim_keeps_what_ties_its_samples(self):
        for container in ("nettrace", "etl"):
            whole = orders(container)
            part = self.folder / f"part{whole.extension}"
            self.jitstack("trim", whole, "--from", "12ms", "--to", "23ms", "-o", part)
            self.assertEqual(self.costs(part), {"GET /orders/{id}": 2, "POST /login": 1, None: 1})
            self.assertEqual(self.routes(part)["GET /orders/{id}"]["p99_ns"], 40 * MS)

    def test_events_show_their_activities(self):
        for container in ("nettrace", "etl"):
            trace = self.save(orders(container))
            shown = [event for event in self.events(trace, "--provider", "tpl") if "activity" in event]
            self.assertEqual(
                [event["activity"] for event in shown[:4]], ["//1/2", "//1/44", "//1/43", "//1/43/3/1"]
            )
            self.assertEqual(shown[0]["activity_id"], str(UUID(bytes_le=activity("12"))))
            self.assertIn(" activity=//1/43/3/1\n", self.jitstack("events", trace).out)

    def test_long_and_foreign_activity_ids(self):
        foreign = UUID("6f9619ff-8b86-d011-b42d-00c04fc964ff")
        ids = {
            "//1/2/300": activity("12c12c"),
            "//1/70000": activity("1e701101"),
            "//1$5": activity("1bc005"),
        }
        ids[str(foreign)] = foreign.bytes_le
        trace = RequestTrace()
        for i, own in enumerate(ids.values()):
            trace.start(i + 1, "/a", own)
            trace.sample(i + 1.5)
        self.assertEqual(
            [event["activity"] for event in self.events(trace, "--provider", "Microsoft.AspNetCore.Hosting")],
            list(ids),
        )
        self.assertEqual(self.costs(trace), {"GET /a": 4, None: 0})


@needs_corpus
class Recorded(Requests):
    def true_samples(self, trace):
        """How many samples in Work each path has, by what the program logged on their thread before."""
        entered, counts = defaultdict(list), Counter()
        for event in self.events(trace, "--provider", "Truth"):
            entered[event["tid"]].append((event["time"], event["fields"]["path"]))
        for event in self.events(trace, "--provider", "sampler", "--stacks"):
            if any("Requests.Spin" in frame for frame in event.get("stack", ())):
                marks = entered[event["tid"]]
                counts[marks[bisect(marks, (event["time"], "")) - 1][1], event["tid"]] += 1
        return counts

    def found_samples(self, trace, paths):
        counts = Counter()
        for path in paths:
            done = self.jitstack(
                "convert", trace, "--request", path, "--format", "folded", "-o", "-", status=(0, 1)
            )
            for stack, count in parse_folded(done.out).items():
                if any("Requests.Spin" in frame for frame in stack):
                    counts[path, int(stack[1].rpartition("(")[2][:-1])] += count
        return counts

    def test_every_sample_is_in_its_true_request(self):
        for version, total in ((8, 369), (10, 215)):
            trace = LOGICAL / f"requests-net{version}.nettrace.xz"
            truth = self.true_samples(trace)
            self.assertEqual(truth.total(), total)
            paths = {path for path, _ in truth}
            self.assertEqual(self.found_samples(trace, paths), truth)
            self.assertEqual(self.costs(trace, "--focus", "Requests.Work")[None], 0)
            by_tasks = self.folder / f"tasks{version}.nettrace"
            kept = [
                "sampler",
                "clr",
                "rundown",
                "Microsoft.AspNetCore.Hosting",
                "tpl:14",
                "tpl:15",
                "tpl:17",
                "tpl:18",
            ]
            self.jitstack(
                "trim", trace, "-o", by_tasks, *(word for name in kept for word in ("--provider", name))
            )
            self.assertEqual(self.events(by_tasks, "--event", "tpl:25"), [])
            self.assertEqual(self.found_samples(by_tasks, paths), truth)

    def test_without_some_events_no_request_gains(self):
        source = LOGICAL / "requests-net10.nettrace.xz"
        truth = self.true_samples(source)
        for seed in range(4):
            trace = self.folder / f"{seed}.nettrace"
            self.execute([driver("drop_task_events"), source, trace, seed, 20, "marked"])
            found = self.found_samples(trace, {path for path, _ in truth})
            self.assertEqual(found - truth, Counter())
            self.assertGreater(found.total(), truth.total() / 3)

    def test_task_events_answer_to_both_names(self):
        trace = LOGICAL / "awaits-net10.nettrace.xz"
        waits = self.events(trace, "--event", "tpl:TaskWait/Send")
        self.assertEqual(len(waits), 224)
        self.assertEqual(waits, self.events(trace, "--event", "tpl:TaskWaitBegin"))
        self.assertEqual((waits[0]["event"], waits[0]["alias"]), ("TaskWaitBegin/Transfer", "TaskWait/Send"))
        self.assertIn(
            " alias=TaskWait/Stop", self.jitstack("events", trace, "--event", "tpl:taskwaitstop").out
        )


@needs_corpus
@needs_runtimes
class Live(Requests, Recording):
    @classmethod
    def setUpClass(cls):
        pass

    def test_a_web_service_with_both_samplers(self):
        program = self.compile(CORPUS.parent / "workloads" / "Shop.cs", web=True)
        target = self.spawn([dotnet("10"), program])
        self.assertRegex(target.stdout.readline(), "^ready")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = (self.folder / "url").read_text()
        for sampler in ("runtime", "auto"):
            recorder = self.record("-p", target.pid, "--profile", "requests,async", "--sampler", sampler)
            for path in ["/price?token=hunter2"] * 20 + ["/checkout", "/sync", "/sync"]:
                opener.open(url + path).read()
            # A request stops only after its response is sent.
            self.eventually(
                lambda trace=recorder.trace: self.count(trace, "Microsoft.AspNetCore.Hosting:4") == 23,
                pause=0.3,
            )
            recorder.send_signal(signal.SIGINT)
            self.finish(recorder)
            trace = recorder.trace
            self.assertEqual(self.counts(trace), {"GET /price": 20, "GET /checkout": 1, "GET /sync": 2})
            routes = self.routes(trace, metric="cpu")
            self.assertGreater(routes["GET /checkout"]["median_ns"], 250 * MS)
            self.assertGreater(routes["GET /sync"]["blocked_ns"], 0)
            for metric, method, route in (
                ("cpu", "Pricing.Quote", "GET /price"),
                ("awaits", "Gateway", "GET /checkout"),
                ("blocked", "Legacy.GetRate", "GET /sync"),
            ):
                costs = self.costs(trace, "--focus", method, metric=metric)
                self.assertEqual([name for name, cost in costs.items() if cost], [route], (sampler, costs))
                words = (trace, "--metric", metric, "--focus", method)
                self.assertEqual(self.report(*words, "--request", route)["total"], costs[route])
                self.assertEqual(self.report(*words, "--request", "/ping")["total"], 0)
            self.assertNotRegex(self.jitstack("report", trace, "--request", "/price").out, "Legacy|Gateway")
