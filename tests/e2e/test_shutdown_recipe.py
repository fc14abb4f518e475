"""The steps of docs/guides/windows-shutdown.md, on files of the shape that the profile gives.

That shape has start records only, the false module unloads of a capture-state request, and no closing rundown
of the kernel, in two files that were never closed."""

import json
import lzma
from struct import pack, unpack_from
from uuid import UUID
from xml.etree import ElementTree

from clr import RUNDOWN, RUNTIME, Method, utf16
from etl_builder import DC_END, GUIDS, IMAGE_ID, PID, Etl, app_trace
from etw_replay import MODERN, PERFINFO, SYSTEM, records, split
from harness import CORPUS, frame_counts, needs_corpus, needs_judge, samples_with
from image_builder import GUID, IMAGE_SIZE
from symbol_cases import BASE, OTHER_GUID, TIMESTAMP, SymbolCase, cart

JIT, PRECOMPILED, START_RUNDOWN, END_ENUMERATION = 0x10, 0x20, 0x40, 0x80
MODULE_UNLOAD = 153


class Recipe(SymbolCase):
    def keywords(self, provider, element):
        profile = ElementTree.fromstring(self.jitstack("wpr-profile").out)
        return int(
            profile.find(f".//EventProvider[@Name='{GUIDS[provider]}']/{element}/Keyword").get("Value"), 16
        )

    def follow_the_guide(self, *files):
        merged, repaired = self.folder / "merged.etl", self.folder / "shutdown.etl"
        self.jitstack("merge", *files, "-o", merged)
        self.jitstack("repair", merged, "-o", repaired)
        return merged, repaired

    def small_recording(self):
        """What a runtime sends for the profile's keywords."""
        main, stop = Method("Main", 0x50000), Method("Stop", 0x51000)
        wait, flush = Method("Wait", BASE + 0x1000, flags=0), Method("Flush", BASE + 0x2000, flags=0)
        kernel, code = app_trace(), Etl()
        kernel.closed = code.closed = False
        kernel.image(0, "C:\\app\\App.dll", BASE)
        for time, when, precompiled in ((2, "OnStart", [wait]), (20, "OnDemand", [wait, flush])):
            keywords = self.keywords(RUNDOWN, f"CaptureState{when}")
            self.assertTrue(keywords & START_RUNDOWN)
            listed = [main] * bool(keywords & JIT) + precompiled * bool(keywords & PRECOMPILED)
            code.rundown(time, listed, start=True)
            code.capture_state(time + 1, listed * bool(self.keywords(RUNTIME, "Keywords") & END_ENUMERATION))
        code.load(30, stop)
        for time in (1, 10, 25):
            kernel.sample(time, wait.inside, main.inside)
        kernel.sample(40, flush.inside, stop.inside, main.inside)
        return kernel, code

    def test_jitted_and_precompiled_methods_are_named(self):
        files = self.small_recording()
        for trace in (files, *([path] for path in self.follow_the_guide(*files))):
            self.assertEqual(self.stacks(*trace), {"Main;Wait": 3, "Main;Stop;Flush": 1})

    @needs_judge
    def test_the_judge_names_them_after_repair(self):
        merged, repaired = self.follow_the_guide(*self.small_recording())
        self.assertEqual(self.judge(repaired)["cpuSamples"]["method"], 9)
        self.assertEqual(frame_counts(self.judge_folded(repaired)), frame_counts(self.folded(merged)))

    def reshaped(self, etl):
        """Makes a real recording with an end rundown in its middle into the profile's two files."""
        starts = {142: 141, 144: 143, 146: 145, 148: 147, 150: 149, 154: 153, 156: 155, 158: 157}
        runtime, rundown = (UUID(GUIDS[provider]).bytes_le for provider in (RUNTIME, RUNDOWN))
        size = unpack_from("<I", etl)[0]
        kernel, code = Etl(buffer_size=size), Etl(buffer_size=size)
        for cpu, record in list(records(etl))[1:]:
            time = unpack_from("<Q", split(record)[1], 8)[0]
            if record[2] in SYSTEM + PERFINFO:
                if not (record[7] in (3, 5, 0x14) and record[6] == DC_END):
                    kernel.add(time, record, cpu)
            elif record[2] in MODERN and record[24:40] == rundown:
                (id,) = unpack_from("<H", record, 40)
                code.add(time, record[:40] + pack("<H", starts.get(id, id)) + record[42:], cpu)
                if id == 154:
                    code.add(time, record[:24] + runtime + pack("<H", MODULE_UNLOAD) + record[42:], cpu)
            elif record[2] in MODERN and record[24:40] == runtime:
                code.add(time, record, cpu)
        header = bytearray(etl[:size])
        header[120:128], header[140:144] = bytes(8), bytes(4)  # no end time, and no count of buffers
        header[0x30:0x34] = header[4:8] = header[8:12] = pack(
            "<I", 72 + (unpack_from("<H", etl, 76)[0] + 7 & ~7)
        )
        return [self.save(bytes(header) + b"".join(part.data_buffers())) for part in (kernel, code)]

    @needs_corpus
    @needs_judge
    def test_a_real_recording_in_that_shape(self):
        files = self.reshaped(
            lzma.decompress((CORPUS / "etl" / "shutdown-capture-dcstop.etl.xz").read_bytes())
        )
        merged, repaired = self.follow_the_guide(*files)
        counts = self.judge(merged)["rawCounts"]
        self.assertEqual([name for name in counts if name.endswith(("/DCStop", "/DCStopVerbose"))], [])
        self.assertEqual(counts["Microsoft-Windows-DotNETRuntime/Loader/ModuleUnload"], 29)
        self.assertEqual(self.info(*files)["frames"]["named"], 29943)
        judged = self.judge(repaired)["cpuSamples"]
        self.assertEqual(
            [judged[key] for key in ("method", "methodWithoutModule", "unknown")], [29943, 0, 327]
        )
        for stacks in (self.folded(*files), self.judge_folded(repaired)):
            self.assertEqual(
                [samples_with(stacks, name) for name in ("Test.Program.Main", "System.DateTime.get_Now")],
                [4935, 4707],
            )


class Identities(SymbolCase):
    def earlier_ids(self, size=IMAGE_SIZE):
        """As `wpr -merge -injectonly` leaves them of a trace that ended before the recording began."""
        ids = Etl()
        ids.duration = 2
        basics = ids.pointers(BASE, size) + pack("<II", PID, TIMESTAMP) + utf16("Cart.dll")
        ids.classic(1, IMAGE_ID, 0, basics, version=2)
        ids.image_pdb(1, BASE, OTHER_GUID, "Cart.pdb")
        return ids

    def pdbs_at_image_events(self, *words):
        """PerfView takes the last identity before an image event, and only if their times are equal."""
        kernel = app_trace()
        kernel.image(5000, "C:\\app\\Cart.dll", BASE, size=IMAGE_SIZE, timestamp=TIMESTAMP)
        kernel.sample(5001, BASE + 0x1004)
        merged, repaired = self.folder / "merged.etl", self.folder / "shutdown.etl"
        self.jitstack("merge", kernel, *words, "-o", merged)
        self.jitstack("repair", merged, "-o", repaired)
        found, last = [], None
        for event in map(json.loads, self.jitstack("events", repaired, "--json").out.splitlines()):
            if "GuidSig" in event["fields"]:
                last = event
            elif "ImageChecksum" in event["fields"] and last and last["time"] == event["time"]:
                found.append(UUID(last["fields"]["GuidSig"]).bytes_le)
        return found

    def test_from_the_dlls(self):
        self.assertEqual(self.pdbs_at_image_events("--symbols", self.put("s/Cart.dll", cart())), [GUID])

    def test_from_an_earlier_trace_when_an_update_has_replaced_the_dll(self):
        folder = self.put("s/Cart.dll", cart())
        self.assertEqual(self.pdbs_at_image_events(self.earlier_ids(), "--symbols", folder), [OTHER_GUID])

    def test_not_from_another_image_at_that_address(self):
        folder = self.put("s/Other.dll", cart())
        self.assertEqual(self.pdbs_at_image_events(self.earlier_ids(0x3000), "--symbols", folder), [])
