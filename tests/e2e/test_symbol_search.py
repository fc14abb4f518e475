"""Placing a DLL by its call sites alone: which runtimes are tried, and the work that has to start again."""

import json
from struct import pack

from clr import RUNTIME, Method, utf16
from image_builder import Image
from nettrace_builder import Nettrace
from symbol_cases import SymbolCase

LINUX, WINDOWS = 0x7B79, 0
BASE, COUNT = 0x7234_0000, 12
NAMES = [f"M{number}" for number in range(COUNT)]
MAIN = Method("Main", 0x5000_0000)


def library(mark):
    """Each method has one call, at a place of its own."""
    image = Image(mark=mark)
    image.returns = []
    for number, name in enumerate(NAMES):
        before = b"\x90" * (7 + 5 * number) + b"\xe8\0\0\0\0"
        image.returns.append(BASE + image.rva(image.method(name, before.ljust(128, b"\x90"))) + len(before))
    return image


def trace_of(platform=None, version=None, path=None, **header):
    """Its third sample is the first that needs the library, of which it says nothing."""
    trace = Nettrace(**header)
    if platform is not None:
        payload = b"".join(map(utf16, ["app", *platform]))
        trace.event(0, "Microsoft-DotNETCore-EventPipe", 1, 1 if platform else 0, payload)
    if version:
        trace.clr(0, RUNTIME, 187, 0, pack("<10HIB", 0, 2, 0, 0, 0, 0, version, 0, 0, 0, 0, 0) + bytes(20))
    if path:
        trace.module(0, path=path)
    trace.load(1, MAIN)
    for time in 2, 3:
        trace.sample(time, MAIN.inside)
    trace.sample(4, MAIN.inside, *library(LINUX).returns)
    trace.sample(5, MAIN.inside)
    return trace


class Search(SymbolCase):
    def install(self, mark=LINUX):
        folder = "dotnet/shared/Microsoft.NETCore.App/10.0.1"
        self.put(f"{folder}/System.Private.CoreLib.dll", library(mark))
        self.environment["JITSTACK_DOTNET_ROOT"] = str(self.folder / "dotnet")

    def is_named(self, *words):
        frames = self.info(*words)["frames"]
        return frames["named"] == frames["total"]

    def test_a_runtime_that_the_process_can_have_run_is_tried(self):
        self.install()
        for known in (
            {},
            {"platform": ["Linux", "x64"], "version": 10},
            {"platform": ["Unknown", "Unknown"]},
            {"path": "/usr/shared/Microsoft.NETCore.App/10.0.7/System.Linq.dll"},
        ):
            self.assertTrue(self.is_named(trace_of(**known)), known)
        self.install(WINDOWS)
        self.assertTrue(self.is_named(trace_of(frequency=10**7)))

    def test_any_other_is_not_tried_although_its_calls_would_fit(self):
        self.install()
        for known in (
            {"platform": ["Windows", "x64"]},
            {"platform": ["macOS", "x64"]},
            {"platform": ["Linux", "arm64"]},
            {"platform": []},
            {"version": 8},
            {"path": "/usr/shared/Microsoft.NETCore.App/8.0.15/System.Linq.dll"},
            {"pointer": 4},
            {"frequency": 10**7},
        ):
            with self.subTest(known):
                self.assertFalse(self.is_named(trace_of(**known)))
                self.assertTrue(self.is_named(trace_of(**known), "--symbols", self.folder / "dotnet"))

    def test_a_profile_that_starts_again_counts_each_sample_once(self):
        self.install()
        self.assertEqual(self.stacks(trace_of()), {"Main": 3, ";".join([*NAMES[::-1], "Main"]): 1})

    def test_a_listing_that_starts_again_has_each_event_once(self):
        self.install()
        lines = self.jitstack("events", "--stacks", "--json", trace_of()).out.splitlines()
        stacks = [json.loads(line).get("stack", []) for line in lines]
        self.assertEqual([len(stack) for stack in stacks], [0, 1, 1, COUNT + 1, 1])
        self.assertIn(f"Shop.Cart.{NAMES[-1]}(", stacks[3][-1])
