"""What held up a shutdown, as `report`, `threads` and `timeline` tell it."""

from etl_builder import END, KERNEL, NAME_CREATED, PID, TID, Etl
from state_traces import (
    DB_PID,
    DB_TID,
    EXECUTIVE,
    MAIN,
    OTHER_PROCESS,
    QUEUE,
    STOP,
    WORK,
    States,
    end_at,
    resume,
)


class Shutdown(States):
    def shutdown(self):
        """A service's OnStop waits for a database, which waits for the disk. There is no final rundown."""
        trace = Etl()
        for pid, name in ((PID, "Orders"), (DB_PID, "Db"), (300, "A"), (304, "B"), (308, "C"), (312, "Kept")):
            trace.process(0, pid=pid, name=f"{name}.exe")
        trace.thread(0)
        trace.thread(0, tid=102)
        trace.thread(0, pid=DB_PID, tid=DB_TID)
        trace.file_name(1, NAME_CREATED, 0xF00, "orders.mdf")
        trace.rundown(1, [MAIN, WORK, STOP], start=True)
        trace.switch(5, 102, 0, cpu=2, reason=QUEUE)
        for number, pid in enumerate((300, 304, 308)):
            trace.process(60_000 + 100 * number, END, pid=pid, name="ABC"[number] + ".exe")
        trace.switch(60_000, 0, TID)
        trace.switch(60_000, 0, DB_TID, cpu=1)
        trace.switch(60_010, TID, 0, reason=OTHER_PROCESS)
        for start in range(60_020, 80_000, 20):
            trace.switch(start, DB_TID, 0, cpu=1, reason=EXECUTIVE)
            trace.disk_read(start + 19, 0xA0, 0xF00, tid=DB_TID)
            resume(trace, start + 19, pid=DB_PID, tid=DB_TID, cpu=1)
        trace.ready(80_000, TID, cpu=1)
        trace.stack(80_000.01, 80_000, [KERNEL + 8], pid=DB_PID, tid=DB_TID, cpu=1)
        resume(trace, 80_001, STOP, MAIN)
        trace.thread(80_005, END)
        trace.process(80_005, END, name="Orders.exe")
        trace.closed = False
        return end_at(trace, 80_010)

    def test_timeline_names_the_service_the_chain_and_the_method(self):
        timeline = self.timeline(self.shutdown())
        self.assertEqual((timeline["shutdown_from"], timeline["last"]["name"]), (60, "Orders"))
        wait = timeline["last"]["waits"][0]["longest"]
        self.assertEqual(
            (wait["method"], wait["reason"]), ("App!Shop.Program.OnStop(int32)", "other_process")
        )
        self.assertEqual(
            [(link["process"], link["reason"], link["file"]) for link in wait["chain"]],
            [("Db", "disk", "orders.mdf")],
        )
        self.assertEqual(
            [process["name"] for process in timeline["processes"]], ["A", "B", "C", "Orders", "Db", "Kept"]
        )
        self.assertRegex(
            self.text("timeline", self.shutdown()),
            r"(?s)Last: +Orders \(100\) exited at 80.005 s.*"
            r"20.0 s  Shop.Program.OnStop\(int\): waiting for another process"
            r"[^\n]*\n +woken by thread 201 of Db \(200\), "
            r"which was waiting for the disk \(orders.mdf\) for 19.0 s",
        )

    def test_the_report_counts_those_left_and_says_that_it_has_no_cpu_time(self):
        for left, end, ending in [
            (0, 400, "none was left"),
            (1, 400, "1 was still alive at the end"),
            (2, 500, "2 were still alive 100 ms later, at the end"),
        ]:
            trace = Etl()
            for number in range(5 + left):
                trace.process(0, pid=300 + number, name="Service.exe")
            for number in range(5):
                trace.process(360 + 10 * number, END, pid=300 + number, name="Service.exe")
            trace.closed = False
            report = self.text("report", end_at(trace, end))
            self.assertIn(f"from 0.360 s on; {ending}\n", report)
            self.assertIn("Shows:    no CPU time, since the trace does not record it\n", report)

    def test_the_report_leads_there_too(self):
        self.assertRegex(
            self.text("report", self.shutdown()),
            r"(?s)Waits\n +20.0 s  Shop.Program.OnStop.*orders.mdf.*Last: +Orders",
        )

    def test_no_line_is_wider_than_the_terminal(self):
        for command in ("report", "threads", "timeline"):
            for columns in (60, 80, 120):
                out = self.jitstack(
                    command, self.shutdown(), env={**self.environment, "COLUMNS": str(columns)}
                ).out
                self.assertLessEqual(max(map(len, out.splitlines())), columns, out)

    def test_text_from_the_trace_stays_text(self):
        trace = self.shutdown()
        trace.file_name(2, NAME_CREATED, 0xF00, "a\x1b[2J\n.mdf")
        trace.process(3, pid=DB_PID, name="D\x1b[2J.exe")
        for words in (["report"], ["threads"], ["timeline"], ["report", "--metric", "blocked"]):
            out = self.text(*words, trace)
            self.assertIn("[2J", out)
            self.assertNotIn("\x1b", out)
