"""Finds what `make dist` wrote. The Arm64 build folder is beside it."""

import os
import shutil
import sys
import unittest
from pathlib import Path

from harness import ROOT, Case

DIST = Path(os.environ.get("JITSTACK_DIST", ROOT / "dist" / "missing")).resolve()
STATIC_X64 = DIST / "jitstack-linux-x64"
STATIC_ARM64 = DIST / "jitstack-linux-arm64"

needs_dist = unittest.skipUnless(DIST.is_dir(), "JITSTACK_DIST is not set to the folder of make dist")


def needs_program(name):
    return unittest.skipUnless(shutil.which(name), f"needs {name} on PATH")


class OtherBuild(Case):
    def pass_tests_with(self, program, *names):
        """Runs other test modules, classes or methods with another build in place of jitstack."""
        environment = {**os.environ, "JITSTACK": str(program)}
        command = [sys.executable, "-B", "run.py", *names]
        self.execute(command, status=(0, 77), env=environment, cwd=Path(__file__).parent)
