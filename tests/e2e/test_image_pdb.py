"""Windows PDBs, export tables and .r2rmap files, against LLVM's tools and real files."""

import re
import zipfile
from struct import pack, unpack_from

from harness import CORPUS, needs_corpus, needs_judge
from image_builder import CODE, DATA, LINUX, Image, read_msf, set_extra_stream, write_msf
from image_harness import CORELIB, NATIVE_SOURCE, ImageCase, covering, needs_tools, runtime_files

MACHINES = ("x64", "x86", "arm64")
DEBUG = ("-g", "-gcodeview")
NGEN_TRACE = CORPUS / "etl" / "framework-x86-ngen.etl.zip"


@needs_tools("clang", "lld-link", "llvm-symbolizer", "llvm-pdbutil")
class Native(ImageCase):
    def symbolize(self, dll, rvas):
        """LLVM's name for each RVA that has a source line, which padding has not."""
        text = "".join(f"{rva:#x}\n" for rva in rvas).encode()
        out = self.execute(
            ["llvm-symbolizer", "--relative-address", "--no-inlines", f"--obj={dll}"], input=text
        ).out
        answers = [answer.split("\n") for answer in out.strip().split("\n\n")]
        self.assertEqual(len(answers), len(rvas))
        return {rva: name for rva, (name, line) in zip(rvas, answers) if not line.startswith("??")}

    def code(self, dll):
        _, rva, size = next(line for line in self.dump("headers", dll, kind="section") if line[0] == ".text")
        return range(int(rva, 16), int(rva, 16) + int(size, 16))

    def procedures(self, machine, *flags):
        return self.symbols(self.link(NATIVE_SOURCE, machine, *DEBUG, *flags).with_suffix(".pdb"))

    def test_every_byte_resolves_as_llvm_resolves_it(self):
        for machine in MACHINES:
            with self.subTest(machine=machine):
                dll = self.link(NATIVE_SOURCE, machine, *DEBUG)
                symbols, expected = self.symbols(dll.with_suffix(".pdb")), self.symbolize(dll, self.code(dll))
                found = {rva: covering(symbols, rva).name for rva in self.code(dll) if covering(symbols, rva)}
                # LLVM adds what the public symbol says: types, and on x86 a C function's decoration.
                bare = {
                    rva: re.sub(r"^_|@\d+$", "", name.split("(")[0].split()[-1])
                    for rva, name in expected.items()
                }
                self.assertEqual(found, bare)
                self.assertEqual(len(symbols), 8)
                ((key, name),) = self.dump("headers", dll, kind="native_pdb")
                self.assertEqual(self.dump("symbols", dll.with_name(name), kind="identity"), [[key, ""]])

    def test_public_symbols_do_not_name_a_static_function(self):
        for machine in MACHINES:
            with self.subTest(machine=machine):
                publics = self.symbols(
                    self.link(NATIVE_SOURCE, machine, "-ffunction-sections").with_suffix(".pdb")
                )
                procedures = self.procedures(machine, "-ffunction-sections")
                self.assertEqual(publics, [symbol for symbol in procedures if symbol.name != "hidden"])

    def test_exports_end_with_their_functions(self):
        for machine in MACHINES:
            with self.subTest(machine=machine):
                has_size = () if machine == "x86" else ("outer", "dispatch")
                expected = [
                    symbol if symbol.name in has_size else symbol._replace(size=1)
                    for symbol in self.procedures(machine)
                    if symbol.name in ("outer", "leaf", "dispatch")
                ]
                found = self.symbols(self.link(NATIVE_SOURCE, machine, *DEBUG))
                self.assertEqual(found, expected)

    def streams(self):
        pdb = self.link(NATIVE_SOURCE, "x64", *DEBUG).with_suffix(".pdb")
        return read_msf(pdb.read_bytes()), {symbol.name: symbol for symbol in self.symbols(pdb)}

    def test_an_address_map_moves_and_splits_functions(self):
        streams, before = self.streams()
        outer, leaf = before["outer"], before["leaf"]
        moves = [(0x9000, leaf.rva), (0x9000 + leaf.size, 0), (0x9100, outer.rva), (0x9108, 0)]
        moves += [(0xA000, outer.rva + 8), (0xA000 + outer.size - 8, 0)]
        set_extra_stream(streams, 3, b"".join(pack("<II", *move) for move in moves))
        self.assertIn("address map but not the sections", self.refusal("symbols", write_msf(streams)))
        set_extra_stream(streams, 10, streams[unpack_from("<H", streams[3], len(streams[3]) - 12)[0]])
        self.assertEqual(
            [(symbol.rva, symbol.size, symbol.name) for symbol in self.symbols(write_msf(streams))],
            [(0x9000, leaf.size, "leaf"), (0x9100, 8, "outer"), (0xA000, outer.size - 8, "outer")],
        )

    def test_separated_code_has_its_procedures_name(self):
        streams, before = self.streams()
        number, size = unpack_from("<HI", streams[3], 64 + 34)
        module = streams[number][:size]
        last = max(before.values(), key=lambda symbol: module.rfind(b"%s\0" % symbol.name.encode()))
        padding = next(s.rva + s.size for s in before.values() if (s.rva + s.size) % 16)
        streams[number] = module + pack(
            "<HH6I2H", 30, 0x1132, 0, 0, 1, 0, padding - CODE, last.rva - CODE, 1, 1
        )
        streams[3][64 + 36 : 64 + 40] = pack("<I", size + 32)
        self.assertEqual(covering(self.symbols(write_msf(streams)), padding).name, last.name)

    def test_the_age_is_the_linkers(self):
        streams, _ = self.streams()
        streams[1][8:12] = pack("<I", 7)
        self.assertEqual(self.dump("symbols", write_msf(streams), kind="identity")[0][0][32:], "1")


class Exports(ImageCase):
    def test_chained_fragments_and_forwarders(self):
        image = Image()
        image.is_managed = False
        first = image.function(16)
        image.function(16)
        image.function(8, unwind=b"\x21\0\1\0" + bytes(4) + image.functions[first])
        names = [image.store(name)[0] for name in (b"Split\0", b"Forwarded\0")]
        arrays = [pack("<2I", CODE, DATA), pack("<2I", *names), pack("<2H", 0, 1)]
        directory = pack("<20x5I", 2, 2, *(image.store(array)[0] for array in arrays))
        image.directories = {0: image.store(directory), 3: image.store(b"".join(image.functions))}
        self.assertEqual(self.symbols(image), [(CODE, 16, 0, "Split"), (CODE + 32, 8, 0, "Split")])


@needs_corpus
class Ngen(ImageCase):
    def setUp(self):
        super().setUp()
        with zipfile.ZipFile(NGEN_TRACE) as archive:
            self.entries = {name: archive.read(name) for name in archive.namelist()}
        self.pdbs = {name.split("\\")[1][:-4]: name for name in self.entries if name.endswith(".pdb")}

    def loads(self, module):
        """{process: (base, size)} from the image events, whose path names a folder after the PDB's GUID."""
        trace, guid = self.entries["PerfViewData.etl"], self.pdbs[module].split("\\")[2][:32]
        found = {}
        for match in re.finditer(re.escape(f"{guid}\\{module}.dll".encode("utf-16-le")), trace):
            path = match.start()
            while trace[path - 2 : path] != b"\0\0":
                path -= 2
            base, size, process = unpack_from("<QQI", trace, path - 56)
            if trace[path] == ord("\\") and 0 < size < base < 2**32 and base % 0x10000 == 0:
                found[process] = (base, size)
        return found

    @needs_judge
    def test_every_address_in_the_trace_gets_a_name(self):
        lines = self.execute(["judge", "--il", self.unpack(NGEN_TRACE)[0]]).out
        frames = [line.split("\t") for line in lines.splitlines()]
        self.assertEqual(len(self.pdbs), 3)
        for module, entry in self.pdbs.items():
            loads, pdb = self.loads(module), self.save(self.entries[entry])
            (size,) = {f"{size:x}" for _, size in loads.values()}
            symbols = self.symbols(pdb, IMAGE_SIZE=size)
            rvas = [
                int(a, 16) - loads[int(p)][0] for p, a, name, _ in frames if name == f"{module.lower()}!?"
            ]
            self.assertGreater(len(rvas), 5)
            self.assertEqual([hex(rva) for rva in rvas if not covering(symbols, rva)], [])
            self.assertLessEqual(max(symbol.size for symbol in symbols), 0x10000)
            self.assertFalse([symbol for symbol in symbols if symbol.name.startswith("[COLD]")])
            key = self.dump("symbols", pdb, kind="identity", settings={"IMAGE_SIZE": size})[0][0]
            self.assertEqual(key.lower(), entry.split("\\")[2])

    def test_sections_are_not_guessed(self):
        pdb = self.entries[self.pdbs["System.ni"]]
        self.assertIn("does not say where", self.refusal("symbols", pdb))
        self.assertIn("does not say where", self.refusal("symbols", pdb, {"IMAGE_SIZE": "800000"}))


class Written(ImageCase):
    def small_image(self):
        image = Image()
        image.symbol_file("App.ni.pdb", age=3)
        image.method("First", 20)
        image.function(64)
        image.method("Größe", 7)
        return image

    def check_with_llvm(self, image):
        pdb, symbols = self.write("pdb", image), self.symbols(image)
        self.assertEqual(self.symbols(pdb), symbols)
        listing = self.execute(["llvm-pdbutil", "dump", "-all", pdb])
        self.assertEqual(listing.err, "")
        self.assertNotIn("Error loading", listing.out)
        sections = [int(rva, 16) for _, rva, _ in self.dump("headers", image, kind="section")]
        publics = re.findall(
            r"S_PUB32 \[size = \d+\] `(.*)`\n +flags = function, addr = (\d+):(\d+)", listing.out
        )
        self.assertEqual(
            sorted((sections[int(section) - 1] + int(offset), name) for name, section, offset in publics),
            [(symbol.rva, symbol.name) for symbol in symbols],
        )
        guid, age = (re.search(rf"{field}: \{{?([-\w]+)", listing.out)[1] for field in ("GUID", "Age"))
        self.assertEqual(guid.replace("-", "") + age, self.dump("headers", image, kind="native_pdb")[0][0])

    @needs_tools("llvm-pdbutil")
    def test_llvm_reads_a_small_pdb(self):
        self.check_with_llvm(self.small_image())

    @needs_tools("llvm-pdbutil")
    def test_llvm_reads_the_pdb_of_corelib(self):
        # A Linux image names no .ni.pdb, so its IL PDB is renamed to one.
        library = runtime_files(10)[CORELIB].read_bytes()
        self.check_with_llvm(self.save(library.replace(b"Private.CoreLib.pdb\0", b"Private.Core.ni.pdb\0")))

    @needs_corpus
    def test_names_are_hashed_as_microsofts_writer_hashes_them(self):
        def buckets(streams):
            hashes, records = (streams[n] for n in unpack_from("<H2xH", streams[3], 16))
            size, tail = unpack_from("<II", hashes, 36)
            offsets = unpack_from(f"<{size // 4}I", hashes, 44)[::2]
            names = [bytes(records[at + 13 : records.index(0, at + 13)]).decode() for at in offsets]
            used = [i for i in range(4096) if hashes[44 + size + i // 8] >> i % 8 & 1]
            starts = [start // 12 for start in unpack_from(f"<{(tail - 516) // 4}I", hashes, 44 + size + 516)]
            return {
                name: bucket for bucket, a, b in zip(used, starts, [*starts[1:], None]) for name in names[a:b]
            }

        with zipfile.ZipFile(NGEN_TRACE) as archive:
            theirs = buckets(read_msf(archive.read(next(n for n in archive.namelist() if "Xml.ni" in n))))
        image = Image()
        image.symbol_file("App.ni.pdb")
        names = [name for name in theirs if re.fullmatch(r"[\w.]+\w\.\w+\(\)", name)][:300]
        for name in names:
            image.metadata.type("", name.rsplit(".", 1)[0])
            image.method(name.rsplit(".", 1)[1][:-2])
        ours = buckets(read_msf(self.write("pdb", image).read_bytes()))
        self.assertEqual(list(ours.items()), [(name, theirs[name]) for name in names])
        self.assertEqual(len(ours), 300)

    def test_a_pdb_without_section_headers_takes_them_from_its_image(self):
        image = self.save(self.small_image())
        streams = read_msf(self.write("pdb", image).read_bytes())
        set_extra_stream(streams, 5, b"")
        self.assertEqual(self.symbols(write_msf(streams), IMAGE=image), self.symbols(image))

    def test_an_image_that_names_no_pdb_gets_none(self):
        self.assertIn("names no .ni.pdb", self.refusal("pdb", Image(mark=LINUX)))

    def test_a_portable_pdb_is_named_as_such(self):
        self.assertIn("portable PDB", self.refusal("symbols", b"BSJB" + bytes(100)))


class R2rMaps(ImageCase):
    HEADER = (
        b"FFFFFFFF 00 0102030405060708090A0B0C0D0E0F10\n"
        b"FFFFFFFE 00 1\nFFFFFFFD 00 2\nFFFFFFFC 00 2\nFFFFFFFB 00 1\n"
    )

    def test_what_is_written(self):
        image = Image("arm64", LINUX)
        image.symbol_file("App.ni.r2rmap", kind=21)
        image.symbol_file("App.pdb", age=3)
        image.method("Two\nLines", bytes.fromhex("00003fd6 1f2003d5 00003fd6"))  # blr, nop, blr
        self.assertEqual(
            self.write("r2rmap", self.save(image, "App.dll")).read_bytes(),
            self.HEADER
            + b"00001000 0C Shop.Cart.Two\\x0aLines()\n"
            + b"FFFFFFF1 00 1000 C 6000001 4 8\n"
            + b"FFFFFFF0 00 50000 0102030405060708090A0B0C0D0E0F10 3 "
            + 32 * b"0"
            + b" 0 App.dll\n",
        )

    def test_the_forms_that_editors_and_shells_save(self):
        text = self.HEADER + b"00001000 10 A()\n00002000 1A B(int32)\n"
        for form in (
            text[:-1],
            b"\n \n" + text,
            text.replace(b"\n", b"\n \t\n"),
            text.replace(b"\n", b"  \r\n") + b" ",
            text.replace(b"\n", b"\r"),
            text.replace(b"FFFFFFF", b"fffffff"),
            text.decode().encode("utf-16"),
        ):
            with self.subTest(form):
                self.assertEqual(
                    self.symbols(form), [(0x1000, 0x10, 0, "A()"), (0x2000, 0x1A, 0, "B(int32)")]
                )
        self.assertEqual(self.symbols(self.HEADER + b"00001000 10 Main"), [(0x1000, 0x10, 0, "Main")])

    def test_windows_text_out_of_order(self):
        text = b"\xef\xbb\xbf" + (self.HEADER + b"00002000 1A B b()\n\n00001000 10 A\n").replace(
            b"\n", b"\r\n"
        )
        self.assertEqual(self.symbols(text), [(0x1000, 0x10, 0, "A"), (0x2000, 0x1A, 0, "B b()")])

    def test_damage_is_refused(self):
        for rest in (b"00002000 1", b"00002000 10 Ha", b"00002000 10 Half(int", b"00002000 10 F(method *()"):
            text = self.HEADER + b"00001000 10 A()\n" + rest
            self.assertIn("line 7 is damaged or cut off", self.refusal("symbols", text))
        self.assertIn(
            "line 6 is damaged or cut off", self.refusal("symbols", self.HEADER + b"0000x000 10 A\n")
        )
        self.assertIn("not version 1", self.refusal("symbols", self.HEADER.replace(b"E 00 1", b"E 00 2")))

    @needs_corpus
    def test_the_compilers_own(self):
        path = CORPUS / "example.ni.r2rmap"
        lines = [line.split(" ", 2) for line in path.read_text(encoding="utf-8-sig").splitlines()[5:]]
        self.assertEqual(
            self.symbols(path), sorted((int(a, 16), int(b, 16), 0, name) for a, b, name in lines)
        )
