"""The findings of `report` for a live web service."""

import json
import os
import re
import signal
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

from harness import CORPUS, needs_corpus
from recording import Recording, dotnet


@needs_corpus
class Shop(Recording):
    """A web service with planted problems, recorded as a new user would."""

    @classmethod
    def build(cls, folder):
        program, root = folder / "Shop.dll", dotnet("10").parent
        compiler = next(root.glob("sdk/*/Roslyn/bincore/csc.dll"))
        references = [f"-r:{path}" for path in root.glob("packs/Microsoft.*.App.Ref/10.*/ref/*/*.dll")]
        command = [dotnet("10"), compiler, "-nologo", "-optimize", "-unsafe", "-nostdlib", f"-out:{program}"]
        source = CORPUS.parent / "workloads" / "Shop.cs"
        subprocess.run([*command, *references, source], check=True, env={**os.environ, "TMPDIR": str(folder)})
        framework = {"name": "Microsoft.AspNetCore.App", "version": "10.0.0"}
        program.with_suffix(".runtimeconfig.json").write_text(
            json.dumps({"runtimeOptions": {"framework": framework}})
        )
        return program

    def get(self, route):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(f"{self.url}/{route}", timeout=120).read()

    def load(self, route, least_count):
        """For a second, or for as long as those requests take."""
        end = monotonic() + 1
        while least_count > 0 or monotonic() < end:
            self.get(route)
            least_count -= 1

    def first_screen(self, trace, **options):
        out = self.jitstack("report", trace, env={**self.environment, "COLUMNS": "200"}, **options).out
        return "\n".join(out.splitlines()[:30])

    def test_the_first_screen_of_the_report_has_the_true_cause(self):
        shop = self.spawn([dotnet("10"), self.program], env={**self.environment, "HANG": "sync"})
        self.assertIn("ready", shop.stdout.readline())
        self.url = (self.folder / "url").read_text()

        def at_once(_):
            with ThreadPoolExecutor(12) as clients:
                list(clients.map(self.get, ["sync"] * 12))

        def hang(trace):
            shop.terminate()
            self.eventually(lambda: "Outbox.Drain" in self.first_screen(trace, status=(0, 1)), pause=0.3)

        cases = (
            ("price", lambda _: self.load("price", 30), r"Method\n(.+\n)*.*Pricing\.Score"),
            ("report", lambda _: self.load("report", 60), r"(?s)Reports\.Concat.*\nGC: +\d+ collections"),
            (
                "stock",
                lambda _: self.load("stock", 30),
                r"Stock\.Get\(\): waiting for a lock.*\n +held by .*Stock\.?Refresh",
            ),
            ("rw", lambda _: self.load("rw", 30), r"Stock\.GetRw\(\): waiting for a lock"),
            ("sync", at_once, r"Waits\n.*Legacy\.GetRate\(\): waiting for a task"),
            ("ping", hang, r"Outbox\.Drain\(\): waiting for an event"),
        )
        for route, act, cause in cases:
            self.get(route)
            recorder = self.record("-p", shop.pid, *["--profile", "contention"] * (route == "stock"))
            act(recorder.trace)
            recorder.send_signal(signal.SIGINT)
            self.finish(recorder)
            with self.subTest(route):
                screen = self.first_screen(recorder.trace)
                self.assertTrue(re.search(cause, screen), screen)
