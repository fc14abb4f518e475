"""Runs the unpacked Windows zip under Wine. The test tools and Wine's own folder are beside the zip."""

import contextlib
import fcntl
import os
import shutil
import subprocess
import tempfile
import threading
import unittest
import zipfile
from pathlib import Path

from harness import ROOT, Case

ZIP = Path(os.environ.get("JITSTACK_WINDOWS_ZIP", ROOT / "build-windows" / "missing")).resolve()
# Debian's Wine has no preloader, so its heap, put at random, can cover the page that Windows needs
# at 0x7ffe0000. Some containers forbid setarch.
CAN_FIX_ADDRESSES = subprocess.run("setarch -R true", shell=True, capture_output=True).returncode == 0
WINE = ["setarch", "-R", "wine"] if CAN_FIX_ADDRESSES else ["wine"]
WINE_VARIABLES = {
    "WINEPREFIX": str(ZIP.parent / "wine"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "winemenubuilder.exe,winedbg.exe=d",  # no menu entries, no debugger after a crash
    "LC_ALL": "C.UTF-8",
    "DISPLAY": "",
}


def wine_environment(**variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("DOTNET_")}
    inherited.pop("TMPDIR", None)  # it is where Wine's processes find their server
    return {**inherited, **WINE_VARIABLES, **variables}


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


needs_wine = unittest.skipUnless(
    ZIP.is_file() and shutil.which("wine"), "no Wine, or JITSTACK_WINDOWS_ZIP is not set"
)


@contextlib.contextmanager
def wine_running():
    """An idle program keeps Wine's services running, which would otherwise start anew for each command."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    # No offer to download Mono or Gecko. .NET needs mscoree afterwards, to load its DLLs.
    offline = wine_environment(WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe=d")
    ZIP.parent.mkdir(exist_ok=True)
    with open(ZIP.with_name("wine.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        idle = subprocess.Popen([*WINE, "cmd"], env=offline, **pipes)
        idle.stdout.readline()
    with idle:
        yield


@needs_wine
class WindowsCase(Case):
    @classmethod
    def setUpClass(cls):
        scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        with zipfile.ZipFile(ZIP) as archive:
            archive.extractall(scratch / "Program Fïles")
        cls.exe = next(scratch.glob("*/*/jitstack.exe"))
        cls.probe = shutil.copy(ZIP.with_name("os_probe.exe"), cls.exe.parent)
        cls.enterClassContext(wine_running())

    def setUp(self):
        super().setUp()
        self.wine_variables = {}

    def wine(self, *words, **options):
        return self.execute([*WINE, *words], env=wine_environment(**self.wine_variables), **options)

    def windows(self, *words, **options):
        return self.wine(self.exe, *words, **options)

    def spawn(self, *words, **variables):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        environment = wine_environment(**self.wine_variables, **variables)
        process = subprocess.Popen([*WINE, *map(str, words)], env=environment, text=True, **pipes)
        self.enterContext(process)
        self.addCleanup(process.kill)
        watchdog = threading.Timer(120, process.kill)  # so that no read from it lasts for ever
        watchdog.start()
        self.addCleanup(watchdog.cancel)
        return process

    def finish(self, process, status=0):
        """What it has still to print."""
        process.wait(timeout=120)
        self.assertEqual(process.returncode, status, process.stderr.read())
        return process.stdout.read()
