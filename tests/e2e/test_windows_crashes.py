"""The causes of death, and `jitstack save`, with the win-64 runtime in JITSTACK_WINDOWS_DOTNET under Wine."""

import json
import os
import unittest

from crashing import LIGHT
from harness import needs_runtimes
from recording import Recording, build_program
from wine import WindowsCase, windows_path

DOTNET = windows_path(os.environ.get("JITSTACK_WINDOWS_DOTNET")) + "\\dotnet.exe"


@needs_runtimes
@unittest.skipUnless("JITSTACK_WINDOWS_DOTNET" in os.environ, "JITSTACK_WINDOWS_DOTNET is not set")
class Crashes(WindowsCase):
    def test_a_save_from_outside_and_a_fail_fast(self):
        self.wine_variables = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
        program = windows_path(build_program("Crash", self.folder))
        trace = self.folder / "t.nettrace"
        recorder = self.spawn(
            self.exe, "collect", *LIGHT, "--keep-last", "1m", "-o", windows_path(trace), "--", DOTNET, program
        )
        Recording.eventually(self, trace.exists)
        printed = self.windows("save").out.strip()
        [saved] = self.folder.glob("t_*_command.nettrace")
        self.assertTrue(printed.endswith(saved.name), printed)
        self.assertEqual(
            json.loads(self.windows("info", "--json", printed).out)["trigger"]["kind"], "command"
        )
        print("failfast", file=recorder.stdin, flush=True)
        self.assertIn('died in Environment.FailFast ("invariant broken")', recorder.stdout.read())
        [process] = json.loads(self.windows("info", "--json", trace).out)["processes"]
        self.assertIn(process["exit_code"], (0x80131623, 0xC0000602))  # the second is Wine's
        self.assertIn("at Crash.Fatal", process["death"]["stack"])
