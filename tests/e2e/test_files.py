"""Files as users have them, closed pipes, progress and Ctrl+C."""

import fcntl
import gzip
import lzma
import os
import pty
import select
import signal
import subprocess
import threading
import time
from pathlib import Path

import test_etl
import test_nettrace
from harness import DEMO, IS_LINUX, JITSTACK, Case
from nettrace_builder import PID
from test_damage import blocks_of_samples, zipped

NOBODY = 65534


def traces():
    return {
        "etl": bytes(test_etl.busy(10)),
        "nettrace": blocks_of_samples(4)[0],
        "netperf": blocks_of_samples(3)[0],
    }


class Paths(Case):
    def test_the_name_of_a_trace_does_not_matter(self):
        (self.folder / "Mes données 追跡").mkdir()
        for kind, data in traces().items():
            expected = self.folded(data)
            names = [
                f"T.{kind.upper()}",
                "bare",
                "t.zip",
                "t.etl.txt",
                "Mes données 追跡/a b (1)",
                "-x",
                "[a]*%s",
            ]
            for name in names + [os.fsdecode(b"latin-\xe9")] * IS_LINUX:  # macOS takes only UTF-8
                self.save(data, name)
                for locale in ("C", "C.UTF-8"):
                    options = {"cwd": self.folder, "env": {**self.environment, "LC_ALL": locale}}
                    done = self.jitstack("convert", "-o", "Mes données 追跡/ü.FOLDED", "--", name, **options)
                    self.assertEqual(done.err, "")
                    self.assertEqual(
                        (self.folder / "Mes données 追跡/ü.FOLDED").read_text(),
                        "".join(f"{';'.join(stack)} {count}\n" for stack, count in expected.items()),
                    )

    def test_a_read_only_folder(self):
        shelf, scratch = self.folder / "shelf", self.folder / "scratch"
        shelf.mkdir()
        scratch.mkdir()
        data = traces()["etl"]
        paths = [self.save(data, "shelf/t.etl"), self.save(zipped({"t.etl": data}), "shelf/t.zip")]
        for path, mode in (
            (self.folder, 0o755),
            (scratch, 0o777),
            (shelf, 0o555),
            *((p, 0o444) for p in paths),
        ):
            os.chmod(path, mode)
        # Root may write anywhere. Another user may not be able to reach the build folder.
        program = self.save(Path(JITSTACK).read_bytes(), "jitstack")
        os.chmod(program, 0o755)
        options = {"cwd": shelf, "env": {**self.environment, "TMPDIR": str(scratch)}}
        options |= {"user": NOBODY} if os.getuid() == 0 else {}
        expected = self.jitstack("convert", data, "--format", "folded", "-o", "-").out
        for path in paths:
            done = self.execute([program, "convert", path, "--format", "folded", "-o", "-"], **options)
            self.assertEqual((done.out, done.err), (expected, ""))
            self.execute([program, "repair", path, "-o", scratch / "out.zip", "--force"], **options)
            done = self.execute([program, "repair", path, "-o", "out.etl"], status=1, **options)
            self.assertIn("cannot write out.etl: Permission denied", done.err)
        self.assertEqual((sorted(os.listdir(shelf)), os.listdir(scratch)), (["t.etl", "t.zip"], ["out.zip"]))

    def test_folders_and_strays_in_an_archive(self):
        for kind, data in traces().items():
            entries = {
                "Logs/": b"",
                "Logs/día 1/": b"",
                f"Logs/día 1/T.{kind.upper()}": data,
                "Logs/empty.etl": b"",
            }
            entries[f"__MACOSX/Logs/día 1/._T.{kind.upper()}"] = b"\0\5\x16\7\0\2\0\0Mac OS X" + bytes(200)
            self.assertEqual(self.folded("--strict", zipped(entries)), self.folded(data))

    def test_a_named_pipe_that_is_written_in_small_pieces(self):
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)

        def write(data):
            with open(pipe, "wb", buffering=0) as out:
                for at in range(0, len(data), 7):
                    out.write(data[at : at + 7])

        for data in traces().values():
            for command in (["convert", "--format", "folded", "-o", "-"], ["events"]):
                for form in (data, gzip.compress(data)):
                    writer = threading.Thread(target=write, args=(form,), daemon=True)
                    writer.start()
                    self.assertEqual(self.jitstack(*command, pipe).out, self.jitstack(*command, data).out)
                    writer.join()

    def test_a_perf_map_however_it_was_saved(self):
        text = test_nettrace.PerfMaps.MAP.replace("Main", "Größe")
        trace = self.save(test_nettrace.OtherFiles.killed(self))
        expected = self.folded(trace, "--perf-map", self.save(text.encode(), f"perf-{PID}.map"))
        self.assertIn("Größe", next(iter(expected))[2])
        for end in ("\n", "\r\n", "\r", " \r\n\r\n"):
            path = self.save(text.replace("\n", end).encode("utf-8-sig"), f"PERF-{PID} (1).MAP")
            self.assertEqual(self.folded(trace, "--perf-map", path), expected)
        self.assertEqual(self.folded(trace, "--perf-map", text.encode("utf-16")), expected)


class Pipes(Case):
    def test_a_closed_output_pipe_ends_every_command_quietly(self):
        trace = self.save(test_etl.busy(10))
        commands = [["report"], ["info"], ["events"], ["modules"], ["annotate", "--method", "Work"]]
        commands += [[name, "-o", "-"] for name in ("repair", "merge", "trim")]
        formats = ("folded", "speedscope", "html", "pprof", "firefox", "chromium", "sqlite")
        commands += [["convert", "--format", name, "-o", "-"] for name in formats]
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for command in commands:
            usual = self.jitstack(*command, trace, errors="replace").err
            # systemd starts programs with the signal ignored, and Windows has none.
            for restores in (True, False):
                with self.subTest(command=command, restores_signal=restores):
                    status = -signal.SIGPIPE if restores else int(command != ["events"])
                    said = self.error(*command, trace, stdout=writer, restore_signals=restores, status=status)
                    self.assertTrue(usual.startswith(said), said)


class LongWork(Case):
    def start(self, *words, **options):
        process = subprocess.Popen(
            [JITSTACK, *map(self.save, words)],
            env=self.environment,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def watch(self, *words):
        """What a terminal shows. The program is held up again and again, so that any work is long."""
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        process = self.start(*words, stdout=subprocess.DEVNULL, stderr=theirs)
        shown = b""
        while b" MB" not in shown and process.poll() is None:
            time.sleep(0.002)
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.2)
            process.send_signal(signal.SIGCONT)
            shown += os.read(ours, 4096) if select.select([ours], [], [], 0)[0] else b""
        while process.poll() is None or select.select([ours], [], [], 0)[0]:
            shown += os.read(ours, 4096) if select.select([ours], [], [], 0.01)[0] else b""
        return shown.decode()

    def long_trace(self):
        data, ends = blocks_of_samples(4, blocks=3)
        block = data[ends[1] : ends[2]]
        self.assertEqual(len(block) % 4, 0)
        return data[: ends[2]] + block * 60000 + b"\1"

    def test_reading_shows_progress_and_wipes_it(self):
        shown = self.watch("info", self.save(self.long_trace(), "long.nettrace"))
        self.assertRegex(shown, r"^Reading long.nettrace: [\d.]+ of [\d.]+ MB\r")
        self.assertRegex(shown, r"\r +\r$")

    def test_unpacking_shows_progress(self):
        packed = gzip.compress(blocks_of_samples(4)[0]) + gzip.compress(b"\xee" * 2**20) * 40
        self.assertRegex(
            self.watch("info", self.save(packed, "t.gz")), r"^Unpacking t.gz: [\d.]+ of [\d.]+ MB\r"
        )

    def test_ctrl_c_leaves_the_old_output_and_nothing_else(self):
        """The input is a pipe that stays open, so the work is sure to be under way."""
        data = lzma.decompress(DEMO.read_bytes())
        for command, name in (("convert", "out.html"), ("repair", "out.zip"), ("trim", "out.nettrace")):
            output = self.save(b"old", name)
            before = sorted(self.folder.iterdir())
            process = self.start(command, "-", "-o", output, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
            fcntl.fcntl(process.stdin, fcntl.F_SETPIPE_SZ, 4096)
            process.stdin.write(data)
            process.stdin.flush()
            while process.poll() is None:  # trim leaves the first to the recorder that feeds it
                process.send_signal(signal.SIGINT)
                time.sleep(0.01)
            self.assertEqual((process.returncode, process.stderr.read()), (-signal.SIGINT, b""))
            self.assertEqual((sorted(self.folder.iterdir()), Path(output).read_bytes()), (before, b"old"))
