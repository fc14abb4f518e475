"""The names of threads and files, whose ids are used again, through the name_lookup driver."""

from struct import pack

from clr import utf16
from etl_builder import app_trace
from harness import Case, driver
from nettrace_builder import Nettrace

START, END, RUNDOWN = 1, 2, 3
FILE_CREATED, FILE_DELETED, FILE_RUNDOWN = 32, 35, 36


def thread(trace, time, opcode, tid, name="", pid=100):
    payload = pack("<II", pid, tid) + trace.pointers(*[0] * 7) + bytes(8) + utf16(name)
    trace.kernel(time, 5, opcode, payload, version=3)


class Names(Case):
    def assert_answers(self, trace, expected):
        words = [word for question in expected for word in question]
        answers = self.execute([driver("name_lookup"), self.save(trace), *words]).out.splitlines()
        self.assertEqual(dict(zip(expected, answers, strict=True)), expected)

    def test_threads_of_an_etl(self):
        for pointer in (4, 8):
            trace = app_trace(pointer=pointer)
            trace.process(0, pid=200)
            thread(trace, 1, RUNDOWN, 7, "Früh")
            thread(trace, 10, START, 8)
            trace.kernel(11, 5, 72, pack("<II", 100, 8) + utf16("Renamed"))
            thread(trace, 20, END, 8)
            thread(trace, 30, START, 8, "Other", pid=200)
            for time, name in ((10, "First"), (30, "Second")):
                thread(trace, time, START, 9, name)
                thread(trace, time + 5, END, 9, name)
            names = {(100, 7, 1): "Früh", (100, 8, 1): "Renamed", (200, 8, 1): "Other", (100, 9, 1): ""}
            lives = {("life", 8, time): pid for time, pid in ((5, ""), (15, "100"), (25, ""), (35, "200"))}
            self.assert_answers(trace, names | lives | {("life", 7, 0.5): "100", ("life", 6, 5): ""})

    def test_threads_of_a_nettrace_that_have_only_samples(self):
        trace = Nettrace(version=6)
        for time in range(30):
            trace.sample(time, 0x1000, tid=101 + time // 10)
        self.assert_answers(trace, {(100, tid, 1): "worker" for tid in (101, 102, 103)})

    def test_file_keys(self):
        trace = app_trace()
        trace.file_name(10, FILE_DELETED, 1, "old")
        trace.file_name(20, FILE_CREATED, 1, "new")
        trace.file_name(30, FILE_DELETED, 1, "new")
        trace.file_name(10, FILE_CREATED, 2, "one")
        trace.file_name(50, FILE_RUNDOWN, 2, "another")
        trace.file_name(50, FILE_RUNDOWN, 3, "late")
        expected = {(1, 5): "old", (1, 15): "", (1, 25): "new", (1, 35): "", (2, 20): "", (3, 5): "late"}
        self.assert_answers(trace, {("file", *question): name for question, name in expected.items()})
