"""collect --etw-session, in a copy of the program that imports ETW's functions from a stand-in."""

import json
import lzma
import os
import shutil
import signal

from etl_builder import app_trace
from etw_replay import replay_of
from harness import CORPUS, needs_corpus, needs_judge, samples_with
from wine import ZIP, WindowsCase, windows_path

SESSION = "Sitzung ü"
START = ["enable 5 0x20078", "disable"]
END = ["enable 5 0x20138", "disable"]


def small_trace(**options):
    trace = app_trace(**options)
    for i in range(1, 31):
        trace.sample(i, 0x1000, 0x2000, cpu=i % 3)
        trace.event(i, id=i, payload=b"x" * i, stack=[0x3000 + i], items={1: b"odd"}, pointer=4 + i % 2 * 4)
    return bytes(trace)


class Sessions(WindowsCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        program = cls.exe.read_bytes()
        assert program.count(b"ADVAPI32.dll\0") == 1
        cls.exe.write_bytes(program.replace(b"ADVAPI32.dll\0", b"STAND_IN.dll\0"))
        shutil.copy(ZIP.with_name("etw_stand_in.dll"), cls.exe.with_name("STAND_IN.dll"))

    def offer(self, etl, **settings):
        """Makes it the session's content, and returns it as a file."""
        self.output, self.calls = self.folder / "out.etl", self.folder / "calls"
        self.calls.write_text("")
        settings.update(SESSION=windows_path(self.save(replay_of(etl))), CALLS=windows_path(self.calls))
        self.wine_variables = {f"STAND_IN_{name}": str(value) for name, value in settings.items()}
        return self.save(etl)

    def collect(self, *words, **options):
        return self.windows("collect", "--etw-session", SESSION, "-o", self.output, *words, **options)

    def events(self, *words):
        """Without the logfile header, and without times, which are counted from it."""
        events = map(json.loads, self.jitstack("events", "--json", "--stacks", *words).out.splitlines())
        return [
            {key: value for key, value in event.items() if key not in ("time", "utc")}
            for event in events
            if "SessionName" not in event["fields"]
        ]

    def assert_has_events_of(self, trace):
        for got, expected in zip(self.events(self.output), self.events(trace), strict=True):
            self.assertEqual(got, expected)

    @needs_corpus
    @needs_judge
    def test_a_real_recording_keeps_its_names_and_takes_the_filters_of_trim(self):
        etl = lzma.decompress((CORPUS / "etl" / "shutdown-capture-dcstop.etl.xz").read_bytes())
        original = self.offer(etl)
        self.assertIn("Stopped after the duration", self.collect("--duration", "0.1").out)
        self.assertEqual(self.calls.read_text().splitlines(), ["open", *START, *END, "flush", "close"])
        self.assertTrue(self.folded(self.output) == self.folded(original))
        self.assertEqual(samples_with(self.folded(self.output), "Test.Program.Main"), 4935)
        self.assertTrue(self.judge_folded(self.output) == self.judge_folded(original))

        whole = self.output.rename(self.folder / "whole.etl")
        filters = ["--process", "Test.x64", "--from", "3", "--to", "5", "--prune-rundown", "--compress"]
        self.offer(etl, END_STATUS=0)
        self.collect(*filters)
        self.jitstack("trim", whole, *filters, "-o", self.folder / "trimmed.etl")
        self.assert_has_events_of(self.folder / "trimmed.etl")
        self.assertIn(sum(self.folded(self.output).values()), range(1, 4935))

    @needs_corpus
    def test_every_kind_of_header_is_relogged(self):
        names = ("wpp.etl", "win7-http.etl", "process-32-v3.etl", "image-64-v1.etl")
        for i, etl in enumerate(
            [small_trace(), small_trace(clock=2), *((CORPUS / "etl" / name).read_bytes() for name in names)]
        ):
            with self.subTest(i):
                original = self.offer(etl, END_STATUS=0)
                self.assertIn("The session ended", self.collect("--compress").out)
                self.assert_has_events_of(original)
                self.assertTrue(self.info(self.output)["complete"])
                self.output.unlink()

    def test_the_kernel_logger_is_asked_for_no_rundown(self):
        self.offer(small_trace())
        words = ["collect", "--etw-session", "nt kernel logger", "--duration", "0.1", "-o", self.output]
        self.assertIn("second session", self.windows(*words, "--rundown", "end", status=2).err)
        self.windows(*words)
        self.assertEqual(self.calls.read_text().splitlines(), ["open", "flush", "close"])

    def test_ctrl_c_waits_for_the_last_events_and_keeps_the_owners_keywords(self):
        original = self.offer(small_trace(), OWN_KEYWORDS=0x808, LOST=7)
        recorder = self.spawn(
            self.exe, "collect", "--etw-session", SESSION, "--rundown", "start", "-o", self.output
        )
        self.assertIn(f"Recording the ETW session {SESSION}", recorder.stderr.readline())
        recorder.send_signal(signal.SIGINT)
        self.assertRegex(self.finish(recorder), "Stopped on request.*; 7 events lost")
        self.assertEqual(
            self.calls.read_text().splitlines(),
            ["open", "enable 5 0x20878", "enable 4 0x808", "flush", "close"],
        )
        self.assert_has_events_of(original)
        self.assertEqual(self.info(self.output)["events_lost"], 7)

    def test_a_recording_outlives_a_bad_filter_a_slow_rundown_and_a_broken_delivery(self):
        for settings, words, status, message in (
            ({}, ["--process", "Nobody"], 1, "written without the filters"),
            ({"RUNDOWN_STATUS": 1460}, [], 0, "not waited for"),
            ({"END_STATUS": 998}, [], 1, "Windows error 998"),
        ):
            with self.subTest(message):
                original = self.offer(small_trace(), **{"END_STATUS": 0, **settings})
                self.assertIn(message, self.collect(*words, status=status).err)
                self.assert_has_events_of(original)
                self.output.unlink()

    def test_a_trace_is_replaced_only_with_force(self):
        original = self.offer(small_trace(), END_STATUS=0)
        self.output.write_bytes(bytes(app_trace()))
        self.assertIn("--force", self.collect(status=(1, 2)).err)
        self.assertEqual(self.calls.read_text().split(), ["open", "close"])
        self.assertEqual(self.output.read_bytes(), bytes(app_trace()))
        self.collect("--force")
        self.assert_has_events_of(original)

    def test_refusals_come_before_any_rundown(self):
        for settings, words, status, message in (
            ({}, ["--etw-session", "other"], 1, 'no ETW session is named "other"'),
            ({"TO_FILE": 1}, [], 1, "not in real-time mode"),
            ({"OPEN_STATUS": 5}, [], 1, "run jitstack as an administrator"),
            ({}, ["-o", self.folder / "missing" / "out.etl"], 1, "cannot write"),
            ({}, ["-o", self.folder / "out.nettrace"], 2, "is written as .etl"),
            ({}, ["--providers", "Mine"], 2, "chooses its providers"),
            ({"clock": 3}, [], 1, "CPU cycles"),
        ):
            with self.subTest(message):
                self.offer(small_trace(clock=settings.pop("clock", 1)), **settings)
                self.assertIn(message, self.collect(*words, status=status).err)
                self.assertIn(self.calls.read_text().split(), ([], ["open", "close"]))
                self.assertFalse([name for name in os.listdir(self.folder) if name.startswith("out")])
