"""`collect` notes where precompiled images are loaded, so that their files name what no event does."""

import json
import os
import shutil
from pathlib import Path
from struct import pack

from clr import Method, utf16
from harness import Case, needs_runtimes
from nettrace_builder import Nettrace
from recording import VERSIONS, Recording, dotnet


def loaded_images(target):
    """{path: base}. An image has code and starts with its headers; a flat view of its file is shared."""
    rows = [line.split(maxsplit=5) for line in Path(f"/proc/{target.pid}/maps").read_text().splitlines()]
    with_code = {row[-1] for row in rows if row[1] == "r-xp" and row[-1].endswith(".dll")}
    return {
        row[-1]: int(row[0].split("-")[0], 16)
        for row in reversed(rows)
        if row[-1] in with_code and row[1] == "r--p" and int(row[2], 16) == 0
    }


@needs_runtimes
class Images(Recording):
    def noted(self, trace):
        """{path: fields}"""
        if not trace.exists():
            return {}
        lines = self.jitstack("events", trace, "--json", "--event", "Jitstack:Image").out.splitlines()
        images = {fields["FileName"]: fields for fields in (json.loads(line)["fields"] for line in lines)}
        self.assertEqual(len(images), len(lines))
        return images

    def await_image(self, recorder, name):
        self.eventually(lambda: any(path.endswith(name) for path in self.noted(recorder.trace)))

    def test_true_addresses_are_on_disk_when_both_are_killed_and_name_frames(self):
        for version in VERSIONS:
            with self.subTest(version=version):
                target = self.start(version)
                recorder = self.record("-p", target.pid, "--rundown", "none")
                self.await_image(recorder, "CoreLib.dll")
                early = loaded_images(target)
                self.tell(target, "precompiled 100")
                self.await_image(recorder, "Numerics.dll")
                self.await_image(recorder, "RegularExpressions.dll")
                truth = loaded_images(target)
                # It has waited for input since before the recording, in code that no event describes.
                waiting = "System.IO.StreamReader.ReadLine"
                wall = (recorder.trace, "--metric", "wall")
                self.eventually(lambda waiting=waiting, wall=wall: waiting in str(self.folded(*wall)))
                recorder.kill()
                target.kill()
                recorder.wait()

                bases = {
                    path: int(image["ImageBase"], 16) for path, image in self.noted(recorder.trace).items()
                }
                self.assertLessEqual(bases.items(), truth.items())
                self.assertGreater(len(bases.keys() - early.keys()), 1)
                self.assertNotIn(waiting, str(self.folded(*wall, "--no-symbols")))
                self.assertIn(waiting, str(self.folded(*wall)))
                self.assertEqual(self.info(recorder.trace)["grades"]["inferred"], 0)

    def test_a_file_that_took_the_name_of_a_loaded_one_is_not_taken_for_it(self):
        framework = next(dotnet("8").parent.glob("shared/Microsoft.NETCore.App/*"))
        library = Path(shutil.copy(framework / "System.Runtime.Numerics.dll", self.folder / "Library.dll"))
        target = self.start("8")
        self.tell(target, f"load {library}")
        library.unlink()
        shutil.copy(framework / "System.Linq.dll", library)
        recorder = self.record("-p", target.pid)
        self.tell(target, "precompiled 1")
        self.await_image(recorder, "Numerics.dll")
        noted = self.noted(recorder.trace)
        if os.geteuid() == 0:  # who can still open the deleted file
            original = noted[str(framework.resolve() / "System.Runtime.Numerics.dll")]
            self.assertEqual(noted[str(library)]["R2RMapSignature"], original["R2RMapSignature"])
        else:
            self.assertNotIn(str(library), noted)


class Causes(Case):
    def test_only_an_address_in_a_noted_image_is_called_precompiled(self):
        trace, method = Nettrace(), Method("Main", 0x5000_0000)
        trace.event(0, "Jitstack", 2, payload=pack("<QI20x", 0x7000_0000, 0x1000) + utf16("/app/Gone.dll"))
        trace.load(1, method)
        trace.sample(2, 0x7000_0800, 0x9000_0000, 0x9000_0100, method.inside)
        trace.rundown(3, [method])
        self.assertEqual(self.causes(trace), {"precompiled_without_image": 1, "outside_known_ranges": 2})
