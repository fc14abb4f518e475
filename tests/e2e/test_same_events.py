"""Files that hold the same events."""

from clr import RUNTIME
from etl_builder import OTHER_PROVIDER, app_trace
from harness import CORPUS, needs_corpus, recorded
from nettrace_builder import Nettrace
from test_damage import zipped
from test_trim import MAIN, WORK, Trimming

THROW = 80


def throwing(trace, times, **where):
    trace.rundown(1, [MAIN, WORK])
    for time in times:
        trace.clr(time, RUNTIME, THROW, 0, b"", stack=[WORK.inside], **where)
    return trace


def later_etl(milliseconds):
    """A session that begins later on the same clock; its times still count from the first one's start."""
    trace = app_trace()
    ticks, trace.start_filetime = trace.ticks, trace.start_filetime + milliseconds * 10**4
    trace.ticks = lambda time: ticks(max(time, milliseconds))
    return trace


class SameEvents(Trimming):
    def throws(self, *traces):
        return self.folded(*traces, "--metric", "exceptions").total()

    def assert_refused(self, *traces, cause="hold the same events"):
        output = self.folder / "out"
        for command in (["info"], ["report"], ["events"], ["merge", "-o", output], ["repair", "-o", output]):
            message = self.error(*command, *traces)
            self.assertIn(cause, message)
            self.assertIn("give only one", message)
        self.assertFalse(output.exists())


class Built(SameEvents):
    def test_every_kind_of_copy_of_samples_is_refused(self):
        for trace in (app_trace(), Nettrace()):
            trace.rundown(1, [MAIN])
            for time in (10, 20, 30):
                trace.sample(time, MAIN.inside)
            repaired = self.folder / f"repaired{trace.extension}"
            self.jitstack("repair", trace, "-o", repaired)
            part = self.trim(trace, "--from", 0.015, "--to", 0.025)
            for copy in (trace, repaired, part, zipped({"copy": trace})):
                self.assert_refused(trace, copy)

    def test_a_copy_without_samples_never_counts_twice(self):
        etl, nettrace = throwing(app_trace(), [10, 20]), throwing(Nettrace(), [10, 20])
        self.assertEqual(self.throws(etl, etl), 2)
        self.assertEqual(self.throws(self.trim(etl, etl)), 2)
        self.assert_refused(nettrace, nettrace)

    def test_a_copy_with_its_cached_stacks_expanded_is_refused(self):
        trace = app_trace()
        trace.event(10)
        trace.stack(10.1, 10, [7], opcode=38)
        trace.define_key(20, 7, [MAIN.inside])
        self.assert_refused(trace, self.trim(trace, "--provider", OTHER_PROVIDER))

    def test_two_sessions_that_saw_one_event_are_refused(self):
        self.assert_refused(
            throwing(app_trace(), [100]), throwing(later_etl(50), [100.004]), cause="two sessions"
        )
        self.assert_refused(
            throwing(Nettrace(), [10, 50]), throwing(Nettrace(), [10.004, 50.004]), cause="two sessions"
        )

    def test_sessions_of_other_times_threads_or_events_add_up(self):
        first = throwing(app_trace(), [100])
        self.assertEqual(self.throws(first, throwing(later_etl(101), [102])), 2)
        self.assertEqual(self.throws(first, throwing(later_etl(50), [100], tid=7)), 2)
        other = later_etl(50)
        other.clr(100, RUNTIME, 10, 0, bytes(8), stack=[WORK.inside])
        self.assertEqual(self.throws(first, other), 1)

    def test_a_marker_in_each_session_is_no_repeated_event(self):
        first, second = app_trace(), later_etl(50)
        for time, expected in ((100, 0), (200, 1)):  # a second pair shows that both record the provider
            first.event(time)
            second.event(time + 0.004)
            self.jitstack("info", first, second, status=expected)

    def test_consecutive_parts_add_up_in_any_grouping(self):
        for trace in (app_trace(), Nettrace()):
            trace.load(2, WORK, stack=[MAIN.inside])
            throwing(trace, range(10, 40))
            first = self.trim(trace, "--to", 0.0195)
            second = self.trim(trace, "--from", 0.0195, "--to", 0.0295)
            third = self.trim(trace, "--from", 0.0295)
            self.assertEqual(self.throws(third, first, second), 30)
            self.assertEqual(self.throws(self.trim(first, third), second), 30)

    def test_equal_events_of_one_file_all_count(self):
        trace = throwing(app_trace(), [10, 10, 10])
        self.assertEqual(self.throws(trace, trace), 3)


@needs_corpus
class Corpus(SameEvents):
    def test_a_trace_and_its_repaired_copy_are_refused(self):
        self.assert_refused(*recorded("killed-net10.main", "killed-net10.repaired"))
        path, repaired = CORPUS / "nettrace/alloc.nettrace", self.folder / "repaired.nettrace"
        self.jitstack("repair", path, "-o", repaired)
        self.assert_refused(path, repaired)

    def test_halves_of_real_traces_read_as_the_whole(self):
        for name, middle in (("etl/framework-x64.etl.zip", 4), ("recorded/stock-exit-net10.nettrace", 0.5)):
            path = CORPUS / name
            halves = self.trim(path, "--from", middle), self.trim(path, "--to", middle)
            self.assertEqual(self.folded(*halves), self.folded(path))
