"""Colour, and what only Windows can do."""

import os
import pty
import subprocess

from harness import DEMO, JITSTACK, Case


class Terminal(Case):
    def on_terminal(self, *words, **variables):
        reader, terminal = pty.openpty()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, terminal)
        environment = {**self.environment, "TERM": "xterm", "NO_COLOR": "", **variables}
        subprocess.run([JITSTACK, *words], stdout=subprocess.DEVNULL, stderr=terminal, env=environment)
        return os.read(reader, 4096).decode()

    def test_only_labels_are_coloured(self):
        self.assertRegex(
            self.on_terminal("info", "missing"), "^\x1b\\[1;31merror:\x1b\\[0m cannot open[^\x1b]*$"
        )
        self.assertRegex(
            self.on_terminal("events", DEMO, "--provider", "Nobody"), "^\x1b\\[1;33mwarning:\x1b\\[0m "
        )

    def test_no_colour_where_it_is_unwanted(self):
        self.assertRegex(self.on_terminal("info", "missing", NO_COLOR="1"), "^error: ")
        self.assertRegex(self.on_terminal("info", "missing", TERM="dumb"), "^error: ")
        self.assertRegex(self.error("info", "missing"), "^error: ")

    def test_etw_sessions_are_refused(self):
        self.assertIn("only on Windows", self.error("collect", "--etw-session", "x", cwd=self.folder))
        self.assertIn("only for --etw-session", self.error("collect", "-n", "x", "--process", "y", status=2))
        self.assertIn("give one target", self.error("collect", "--etw-session", "x", "-n", "x", status=2))
        self.assertEqual(os.listdir(self.folder), [])
