"""Finding DLLs and PDBs, naming frames from them, `modules`, `symbols` and `merge --symbols`."""

import io
import json
import random
import re
import zipfile
from pathlib import Path
from struct import pack

from clr import Method
from etl_builder import END, app_trace
from harness import needs_judge
from image_builder import CODE, GUID, IMAGE_SIZE, read_msf, write_msf
from image_harness import NATIVE_SOURCE, needs_tools
from symbol_cases import BASE, OTHER_GUID, TIMESTAMP, SymbolCase, cart, cart_etl, cart_nettrace

NAMED = {"Add;Unlisted": 1}
UNNAMED = {"Cart!?;Cart!?": 1}


class Finding(SymbolCase):
    def test_a_folder_at_any_depth_and_in_any_case(self):
        self.assertEqual(self.stacks(cart_etl()), UNNAMED)
        self.assertEqual(self.stacks(cart_etl(), "--symbols", self.put("s/a/b c/CART.DLL", cart())), NAMED)
        self.assertEqual(self.stacks(cart_etl(), "--symbols", self.folder / "s", "--no-symbols"), UNNAMED)

    def test_a_symbol_store(self):
        self.put("store/Cart.dll/0000000150000/Cart.dll", b"never opened")
        store = self.put("store/cart.dll/00005eed50000/Cart.dll", cart())
        self.assertEqual(self.stacks(cart_etl(), "--symbols", store), NAMED)

    def test_the_path_in_the_trace(self):
        path = self.put("app/Cart.dll", cart()) / "Cart.dll"
        self.assertEqual(self.stacks(cart_nettrace(str(path))), NAMED)
        self.assertEqual(self.stacks(cart_nettrace(f"{path.parent}/../app/Cart.dll")), {"Add;?!?": 1})

    def test_a_module_that_has_a_name_but_no_path(self):
        self.assertEqual(
            self.stacks(cart_nettrace("Cart"), "--symbols", self.put("s/Cart.dll", cart())), NAMED
        )

    def test_installed_runtimes_of_which_only_one_matches(self):
        self.put("dotnet/shared/App/1.0.0/Cart.dll", cart(OTHER_GUID))
        self.environment["JITSTACK_DOTNET_ROOT"] = str(self.folder / "dotnet")
        self.assertEqual(self.jitstack("report", cart_nettrace()).err, "")
        self.put("dotnet/shared/App/2.0.0/Cart.dll", cart())
        self.assertEqual(self.stacks(cart_nettrace()), NAMED)

    def test_beside_the_trace(self):
        for number, folder in enumerate(["x.etl.NGENPDB", "symbols"]):
            self.put(f"{number}/{folder}/Cart.dll", cart())
            self.assertEqual(self.stacks(self.put(f"{number}/x.etl", cart_etl()) / "x.etl"), NAMED)

    def test_inside_the_archive(self):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr("symbols\\old\\Cart.dll", b"MZ")
            archive.writestr("symbols\\Cart.dll", bytes(cart()))
            archive.writestr("x.etl", bytes(cart_etl()))
        self.assertEqual(self.stacks(packed.getvalue()), NAMED)

    def test_nt_symbol_path(self):
        folder = self.put("s/Cart.dll", cart())
        for path in (folder, f"/nowhere;{folder};", f"SRV*{folder}*http://127.0.0.1:1/s", f"cache*{folder}"):
            self.environment["_NT_SYMBOL_PATH"] = str(path)
            self.assertEqual(self.stacks(cart_etl()), NAMED)

    def test_a_mistyped_folder_is_an_error(self):
        self.assertIn("no such folder", self.error("report", cart_etl(), "--symbols", self.folder / "typo"))


class Identity(SymbolCase):
    def test_another_build_is_reported_and_not_used(self):
        folder = self.put("s/Cart.dll", cart())
        trace = cart_etl(timestamp=TIMESTAMP + 1)
        self.assertEqual(self.stacks(trace, "--symbols", folder), UNNAMED)
        self.assertRegex(self.jitstack("report", trace, "--symbols", folder).err, "Cart.dll .*another build")
        self.assertEqual(self.modules(trace, "--symbols", folder)["Cart"]["symbols"], "mismatch")
        self.assertEqual(self.stacks(cart_nettrace(guid=OTHER_GUID), "--symbols", folder), {"Add;?!?": 1})

    def test_the_same_il_precompiled_differently(self):
        folder = self.put("s/Cart.dll", cart(size=48))
        self.assertEqual(self.stacks(cart_nettrace(), "--symbols", folder), {"Add;?!?": 1})
        self.assertIn(
            "precompiled differently", self.jitstack("info", cart_nettrace(), "--symbols", folder).err
        )

    def test_the_right_copy_of_the_il_is_picked_from_a_build_folder(self):
        il_only = cart()
        il_only.native_magic = None
        folder = self.put("bin/a/Cart.dll", il_only)
        self.assertIn("holds only IL", self.jitstack("report", cart_nettrace(), "--symbols", folder).err)
        self.put("bin/b/Cart.dll", cart(size=48))
        self.put("bin/c/Cart.dll", cart())
        self.assertEqual(self.stacks(cart_nettrace(), "--symbols", folder), NAMED)
        self.assertEqual(self.jitstack("report", cart_nettrace(), "--symbols", folder).err, "")

    def test_events_refute_a_file_with_the_recorded_timestamp_and_size(self):
        trace, add = cart_etl(), Method("Add", BASE + cart().starts["Add"], 32, flags=0)
        trace.module(1, path="C:\\app\\Cart.dll", pdb=(GUID, "Cart.pdb"))
        trace.load(2, add)
        words = [trace, "--symbols", self.put("s/a/Cart.dll", cart(size=48))]
        self.assertEqual(self.stacks(*words), {"Add;Cart!?": 1})
        self.assertEqual(self.jitstack("report", *words).err.count("precompiled differently"), 1)
        self.assertEqual(self.modules(*words)["Cart"]["symbols"], "mismatch")
        self.put("s/b/Cart.dll", cart())
        self.assertEqual(self.stacks(*words), NAMED)

    def test_a_name_and_a_size_are_no_identity(self):
        words = [cart_etl(timestamp=0), "--symbols", self.put("s/Cart.dll", cart())]
        self.assertEqual(self.stacks(*words), UNNAMED)
        self.assertEqual(self.modules(*words)["Cart"]["symbols"], "no_identity")

    def test_no_name_between_or_after_methods(self):
        image, trace = cart(size=20), app_trace()
        trace.image(0, "Cart.dll", BASE, size=IMAGE_SIZE, timestamp=TIMESTAMP)
        trace.entry(0.5, Method("Add", BASE + image.starts["Add"]))
        for time, offset in enumerate([19, 20, 31, 32, 0x900], 1):
            trace.sample(time, BASE + CODE + offset)
        stacks = self.stacks(trace, "--symbols", self.put("s/Cart.dll", image))
        self.assertEqual(stacks, {"Add": 1, "Remove": 1, "Cart!?": 3})

    def test_a_cut_file_gives_a_warning(self):
        whole = bytes(cart())
        for size in (0, 1, 70, 400, 600, len(whole) - 40):
            words = [cart_etl(), "--symbols", self.put("s/Cart.dll", whole[:size])]
            self.assertEqual(self.stacks(*words), UNNAMED)
            self.assertRegex(self.jitstack("report", *words).err, "warning: .*Cart.dll")

    def test_scrambled_files_do_no_harm(self):
        chance = random.Random(5)
        for _ in range(60):
            data = bytearray(bytes(cart()))
            for _ in range(4):
                data[chance.randrange(len(data))] = chance.randrange(256)
            trace = chance.choice([cart_etl, cart_nettrace])()
            self.report(trace, "--il", "--lines", "--symbols", self.put("s/Cart.dll", data))


@needs_tools("clang", "lld-link", "llvm-symbolizer")
class Native(SymbolCase):
    def test_frames_and_lines_are_those_of_llvm(self):
        dll = self.link(NATIVE_SOURCE, "x64", "-g", "-gcodeview")
        rvas = range(0x1000, 0x1180, 3)
        text = "".join(f"{rva:#x}\n" for rva in rvas).encode()
        out = self.execute(
            ["llvm-symbolizer", "--relative-address", "--no-inlines", f"--obj={dll}"], input=text
        ).out
        expected = {}
        for rva, answer in zip(rvas, out.strip().split("\n\n")):
            name, place = answer.split("\n")
            line = f"{dll.stem}!{name.split('(')[0].split()[-1]} [native.cpp:{place.split(':')[-2]}]"
            expected[rva] = f"{dll.stem}!?" if place.startswith("??") else line
        store = self.put("s/" + dll.with_suffix(".pdb").name, dll.with_suffix(".pdb").read_bytes())
        self.assertEqual(self.leaves(self.native_etl(dll, rvas), "--lines", "--symbols", store), expected)
        self.assertGreater(len(set(expected.values())), 10)

    def test_two_ages_of_one_pdb_have_their_own_lines(self):
        trace = app_trace()
        for age in (1, 2):
            pdb = self.link("\n" * 100 * age + NATIVE_SOURCE, "x64", "-g", "-gcodeview").with_suffix(".pdb")
            rva = next(symbol.rva for symbol in self.symbols(pdb) if symbol.name == "outer")
            streams = read_msf(pdb.read_bytes())
            streams[1][8:28] = pack("<I", age) + GUID
            streams[3][8:12] = pack("<I", age)
            self.put(f"s/{age}/native.pdb", write_msf(streams))
            base = BASE + (age << 20)
            trace.image_pdb(0, base, GUID, "native.pdb", age)
            trace.image(0, "C:\\app\\native.dll", base, timestamp=age)
            trace.thread(0, tid=age)
            trace.sample(age, base + rva, tid=age)
        leaves = self.leaves(trace, "--lines", "--symbols", self.folder / "s")
        first, second = (int(re.search(r":(\d+)]", leaves[age])[1]) for age in (1, 2))
        self.assertEqual(second - first, 100)

    def test_the_dll_leads_to_its_pdb_or_gives_its_exports(self):
        dll = self.link(NATIVE_SOURCE, "x64", "-g", "-gcodeview")
        symbols = {symbol.name: symbol.rva + 5 for symbol in self.symbols(dll.with_suffix(".pdb"))}
        words = [
            self.native_etl(dll, [symbols["outer"], symbols["hidden"]], identify=False),
            "--symbols",
            self.folder,
        ]
        self.assertEqual(self.stacks(*words), {"outer": 1, "hidden": 1})
        other = self.link(NATIVE_SOURCE + "int more() { return 1; }", "x64", "-g", "-gcodeview", "-O2")
        other.with_suffix(".pdb").replace(dll.with_suffix(".pdb"))
        self.assertEqual(self.stacks(*words), {"outer": 1, f"{dll.stem}!?": 1})
        self.assertIn("another build", self.jitstack("report", *words).err)
        self.assertEqual(self.modules(*words, "--need-symbols")[dll.stem]["symbols"], "exports")


class Modules(SymbolCase):
    def trace(self):
        trace, jitted = cart_etl(), Method("Main", 0x5000_0000)
        trace.image(0, "C:\\Windows\\ntdll.dll", 0x7700_0000, timestamp=9)
        trace.image(0, "C:\\Windows\\unused.dll", 0x7800_0000, timestamp=9)
        trace.image(
            0, "C:\\Windows\\assembly\\NativeImages_v4.0.30319_32\\System.ni.dll", 0x6000_0000, timestamp=9
        )
        trace.module(0.1)
        trace.load(0.2, jitted)
        trace.sample(6, 0x7700_0100, jitted.inside, 0x1234)
        trace.event(7, stack=[0x6000_0100, 0x7700_0200])
        return trace

    def test_lists_what_any_stack_touches(self):
        modules = self.modules(self.trace(), "--symbols", self.put("s/Cart.dll", cart()))
        self.assertEqual(
            {
                name: (m["kind"], m["frames"], m["unnamed_frames"], m["sample_frames"], m["symbols"])
                for name, m in modules.items()
            },
            {
                "Cart": ("readytorun", 2, 0, 2, "image"),
                "ntdll": ("native", 2, 2, 1, "missing"),
                "System.ni": ("ngen", 1, 1, 0, "missing"),
                "App": ("il", 1, 0, 1, "trace"),
            },
        )
        self.assertEqual(
            modules["Cart"]["processes"], [{"pid": 100, "name": "App", "base": hex(BASE), "frames": 2}]
        )

    def test_the_host_of_a_program_is_native(self):
        trace = self.trace()
        trace.image(0, "C:\\app\\App.exe", 0x40_0000, timestamp=9)
        trace.sample(8, 0x40_0100)
        listed = json.loads(self.jitstack("modules", "--json", trace).out)
        self.assertEqual([m["kind"] for m in listed if m["path"].endswith("App.exe")], ["native"])

    def test_a_nettrace_needs_the_dll_next_to_its_unknown_frames(self):
        self.assertEqual(self.modules(cart_nettrace(), "--need-symbols")["Cart"]["symbols"], "missing")
        done = self.jitstack("symbols", cart_nettrace(), "-o", self.folder / "out", status=1)
        self.assertIn("Cart.dll that the trace has was not found", done.err)
        self.put("dotnet/shared/App/1.0.0/Cart.dll", cart(OTHER_GUID))
        self.environment["JITSTACK_DOTNET_ROOT"] = str(self.folder / "dotnet")
        self.assertEqual(self.modules(cart_nettrace(), "--need-symbols")["Cart"]["symbols"], "mismatch")
        self.put("dotnet/shared/App/2.0.0/Cart.dll", cart())
        self.assertEqual(self.modules(cart_nettrace(), "--need-symbols"), {})

    def test_narrowing(self):
        words = [self.trace(), "--symbols", self.put("s/Cart.dll", cart())]
        self.assertEqual(set(self.modules(*words, "--need-symbols")), {"ntdll", "System.ni"})
        self.assertEqual(set(self.modules(*words, "--kind", "ngen,readytorun")), {"Cart", "System.ni"})
        self.assertEqual(set(self.modules(*words, "--to", 0.0055)), {"Cart"})
        self.assertEqual(len(self.modules(*words, "--no-symbols")), 4)
        self.assertIn("unknown kind", self.error("modules", *words, "--kind", "il,", status=2))
        self.assertIn("1 frame is in no known module", self.jitstack("modules", *words).out)

    def test_symbols_for_what_a_trace_needs(self):
        words = [
            "symbols",
            self.trace(),
            "-o",
            self.folder / "out",
            "--symbols",
            self.put("s/Cart.dll", cart()),
        ]
        made = {
            Path(entry["image"].replace("\\", "/")).name: entry
            for entry in json.loads(self.jitstack(*words, "--json").out)
        }
        self.assertEqual(set(made), {"Cart.dll", "System.ni.dll"})
        self.assertIn("Shop.Cart.Unlisted()", Path(made["Cart.dll"]["r2rmap"]).read_text())
        self.assertRegex(
            made["System.ni.dll"]["command"], r'Framework\\v4.*ngen.exe createpdb "C:.*System.ni.dll"'
        )

    def test_no_command_is_printed_that_a_path_could_turn_into_another(self):
        trace = app_trace()
        trace.image(0, 'C:\\a" & calc & "\\x.ni.dll', BASE)
        trace.sample(1, BASE + 5)
        done = self.jitstack("symbols", trace, "-o", self.folder / "out", status=1)
        self.assertNotIn("calc", done.out)


class Making(SymbolCase):
    def precompiled(self, name="Cart.ni.pdb"):
        image = cart()
        image.symbol_file(name, OTHER_GUID)
        image.symbol_file("Cart.ni.r2rmap", GUID, kind=21)
        return image

    def test_the_written_pdb_names_frames_without_the_dll(self):
        store = self.folder / "out"
        out = self.jitstack("symbols", self.put("s/Cart.dll", self.precompiled()), "-o", store).out
        self.assertRegex(out, r"Cart.dll: 4 symbols in \d+ ms")
        self.assertEqual(
            sorted(str(path.relative_to(store)) for path in store.glob("*/*/*")),
            [
                f"Cart.ni.pdb/{'07' * 16}1/Cart.ni.pdb",
                f"Cart.ni.r2rmap/r2rmap-v1-{GUID.hex()}/Cart.ni.r2rmap",
            ],
        )
        trace = cart_etl()
        trace.image_pdb(0, BASE, OTHER_GUID, "Cart.ni.pdb")
        self.assertEqual(self.stacks(trace, "--symbols", store), NAMED)
        trace.module(1, path="C:\\app\\Cart.dll")
        self.assertIn("No precompiled", self.jitstack("symbols", trace, "-o", store, "--symbols", store).out)

    def map_of(self, image):
        self.jitstack("symbols", self.put("s/Cart.dll", image), "-o", self.folder / "out")
        return self.folder / "out"

    def test_the_written_map_serves_a_nettrace_without_load_addresses(self):
        store = self.map_of(self.precompiled())
        self.assertEqual(self.stacks(cart_nettrace(), "--symbols", store), NAMED)
        self.assertEqual(self.modules(cart_nettrace(), "--symbols", store)["Cart"]["symbols"], "r2rmap")
        (path,) = store.glob("*/*/*.r2rmap")
        loose = self.put(
            "loose/Cart.ni.r2rmap", b"\n" + path.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip()
        )
        self.assertEqual(self.stacks(cart_nettrace(), "--symbols", loose), NAMED)

    def test_the_map_of_another_build_names_nothing(self):
        for image, cause in ((cart(OTHER_GUID), "another build"), (cart(size=48), "precompiled differently")):
            store = self.map_of(image)
            self.assertEqual(self.stacks(cart_nettrace(), "--symbols", store), {"Add;?!?": 1})
            self.assertIn(cause, self.jitstack("report", cart_nettrace(), "--symbols", store).err)

    def test_a_map_that_cannot_be_placed_says_so(self):
        (path,) = self.map_of(self.precompiled()).glob("*/*/*.r2rmap")
        path.write_bytes(path.read_bytes().split(b"FFFFFFF1")[0])
        words = [cart_nettrace(), "--symbols", path]
        self.assertEqual(self.stacks(*words), {"Add;?!?": 1})
        self.assertIn("make it again from the DLL", self.jitstack("report", *words).err)

    def test_builds_that_name_no_symbol_files_do_not_overwrite_each_other(self):
        for number in (1, 2):
            image = cart()
            image.metadata.mvid = bytes(16 * [number])
            self.put(f"s/{number}/Cart.dll", image)
        self.jitstack("symbols", self.folder / "s", "-o", self.folder / "out")
        self.assertEqual(len(list(self.folder.glob("out/*/*/Cart.ni.*"))), 4)

    def test_one_bad_image_does_not_stop_the_rest(self):
        self.put("s/Bad.dll", bytes(cart())[:600])
        done = self.jitstack("symbols", self.put("s/Cart.dll", cart()), "-o", self.folder / "out", status=1)
        self.assertIn("1 of 2 images", done.err)
        self.assertEqual(len(list(self.folder.glob("out/*/*/Cart.ni.*"))), 2)

    def test_a_name_in_an_image_leads_nowhere_else(self):
        self.jitstack(
            "symbols", self.put("s/Cart.dll", self.precompiled("x/..")), "-o", self.folder / "a" / "out"
        )
        written = [path for path in self.folder.rglob("*") if path.is_file() and path.name != "Cart.dll"]
        self.assertEqual([len(path.relative_to(self.folder / "a" / "out").parts) for path in written], [3, 3])

    def test_merge_adds_the_identities_of_images_at_hand(self):
        merged, again = self.folder / "merged.etl", self.folder / "again.etl"
        folder = self.put("s/Cart.dll", self.precompiled())
        self.jitstack("merge", cart_etl(), "-o", merged, "--symbols", folder)
        self.jitstack("merge", merged, "-o", again, "--symbols", folder)
        for path in (merged, again):
            names = re.findall(r"(Image(?:ID)?\S*) ImageBase", self.jitstack("events", path).out)
            self.assertEqual(
                names, ["ImageID", "ImageID/DbgID_ILRSDS", "ImageID/DbgID_RSDS", "Image/DCStart"]
            )
        self.assertEqual(self.modules(merged)["Cart"]["pdb"]["name"], "Cart.ni.pdb")

    @needs_judge
    def test_the_judge_reads_those_identities(self):
        merged = self.folder / "merged.etl"
        self.jitstack("merge", cart_etl(), "-o", merged, "--symbols", self.put("s/Cart.dll", cart()))
        counts = self.judge(merged)["rawCounts"]
        self.assertEqual(
            [count for name, count in counts.items() if name.endswith(("ImageID", "DbgID_RSDS"))], [1, 1]
        )


class Repairing(SymbolCase):
    def test_names_stay_without_the_dll_and_are_written_once(self):
        folder = self.put("s/Cart.dll", cart())
        for trace in (cart_nettrace(), cart_etl()):
            first, second = (self.folder / f"{name}{trace.extension}" for name in "ab")
            self.jitstack("repair", trace, "-o", first, "--symbols", folder)
            self.assertEqual(self.folded(first), self.folded(trace, "--symbols", folder))
            self.jitstack("repair", first, "-o", second, "--symbols", folder)
            self.assertEqual(first.read_bytes(), second.read_bytes())

    def test_no_name_is_written_over_another_image(self):
        trace, repaired = cart_etl(), self.folder / "repaired.etl"
        trace.image(6, "C:\\app\\Cart.dll", BASE, END, size=IMAGE_SIZE)
        trace.image(7, "C:\\app\\Next.dll", BASE, 10, size=IMAGE_SIZE)
        trace.sample(8, BASE + CODE + 4)
        self.jitstack("repair", trace, "-o", repaired, "--symbols", self.put("s/Cart.dll", cart()))
        self.assertEqual(self.stacks(repaired)["Next!?"], 1)
