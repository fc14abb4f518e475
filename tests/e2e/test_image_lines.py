"""Source lines and IL offsets, against .NET's own readers, real runtimes and LLVM."""

import hashlib
import json
import re
from collections import defaultdict
from struct import pack

from image_builder import read_msf, set_extra_stream, write_msf
from image_compilers import compile_csharp, needs_windows_sdk, run_csharp, windows_path
from image_harness import CORELIB, NATIVE_SOURCE, ImageCase, needs_tools, runtime_files
from image_programs import PDB_READER, THROWER, many_methods

SHORT = "class Short { int F() => 1; }\n"


class LinesCase(ImageCase):
    def look_up(self, pdb, queries):
        """{(token, offset): (path, line, hidden)}, {token or RVA: (path, first, last)}"""
        text = "".join("\t".join(f"{n:x}" for n in query) + "\n" for query in queries)
        lines, ranges = {}, {}
        for kind, key, *rest in self.dump("lines", pdb, input=text.encode()):
            if kind == "line":
                lines[int(key, 16), int(rest[0], 16)] = (rest[1], int(rest[2], 16), rest[3] == "1")
            else:
                ranges[int(key, 16)] = (rest[0], int(rest[1], 16), int(rest[2], 16))
        return lines, ranges

    def documents(self, pdb):
        """{file name: (algorithm, digest, URL, embedded source)}"""
        return {
            re.split(r"[/\\]", path)[-1]: (kind, digest, url, bytes.fromhex(source))
            for path, kind, digest, url, source in self.dump("documents", pdb, kind="document")
        }

    def matches(self, pdb, text):
        return bool(self.dump("documents", pdb, kind="match", settings={"SOURCE": self.save(text)}))

    def check_same(self, found, expected):
        self.assertTrue(expected)
        self.assertEqual(sorted(found.items() ^ expected.items())[:6], [])

    def check_identity(self, image, pdb, kind):
        ((key, _),) = self.dump("headers", image, kind=kind)
        self.assertEqual(self.dump("documents", pdb, kind="identity"), [[key, ""]])


class Managed(LinesCase):
    def build(self, debug, *flags, on_windows=False):
        """A program with a long and a short embedded file, and a Source Link map."""
        (self.folder / "Über").mkdir(exist_ok=True)
        texts = {"Thrower.cs": THROWER, "Über/Short #1.cs": SHORT, "Many.cs": many_methods(2100)}
        sources = [self.save(text.encode(), name) for name, text in texts.items()]
        spell = windows_path if on_windows else str
        links = {
            spell(self.folder / "Über" / "*"): "https://example.org/😀/*?raw",
            spell(self.folder / "*").upper(): "https://example.org/all/*",
            spell(self.folder / "Many.cs"): "https://example.org/many",
            spell(self.folder / "Thrower"): "https://example.org/not-a-prefix",
        }
        link = self.save(json.dumps({"other": [{"a": "}"}, 1], "documents": links}).encode(), "link.json")
        flags += (("-embed:", sources[1]), ("-embed:", sources[2]), ("-sourcelink:", link))
        return compile_csharp(self, sources, *flags, debug=debug, name=debug, on_windows=on_windows)

    def check_documents(self, pdb, algorithm):
        def digest(text):
            return hashlib.new(algorithm, text.encode()).hexdigest().ljust(64, "0")

        site = "https://example.org"
        expected = {
            "Thrower.cs": (algorithm, digest(THROWER), f"{site}/all/Thrower.cs", b""),
            "Short #1.cs": (algorithm, digest(SHORT), f"{site}/😀/Short%20%231.cs?raw", SHORT.encode()),
            "Many.cs": (algorithm, digest(many_methods(2100)), f"{site}/many", many_methods(2100).encode()),
            "Template.txt": ("none", "0" * 64, f"{site}/all/Template.txt", b""),
        }
        self.assertEqual(self.documents(pdb), expected)
        self.assertTrue(self.matches(pdb, SHORT.encode()))
        self.assertFalse(self.matches(pdb, SHORT.replace("1", "2").encode()))

    def truth(self, pdb):
        """Queries for every IL offset, and what look_up must give for them."""
        reader = compile_csharp(self, [self.save(PDB_READER.encode(), "Reader.cs")])
        points, queries, lines, ranges = defaultdict(dict), [], {}, {}
        for _, token, *rest in run_csharp(self, reader, pdb):
            points[int(token)][int(rest[0])] = (rest[3], int(rest[1]), int(rest[2]))
        for token in range(0x06000001, max(points) + 3):
            place, is_hidden = None, False
            for offset in range(max(points[token], default=0) + 2):
                queries.append((token, offset))
                if offset in points[token]:
                    is_hidden = points[token][offset][1] == 0
                    place = place if is_hidden else points[token][offset][:2]
                if place:
                    lines[token, offset] = (*place, is_hidden)
            shown = [point for point in points[token].values() if point[1]]
            if shown:
                _, firsts, lasts = zip(*(point for point in shown if point[0] == shown[0][0]))
                ranges[token] = (shown[0][0], min(firsts), max(lasts))
        self.assertGreater(len(ranges), 2100)
        return queries, (lines, ranges)

    def test_portable_and_embedded_pdbs_read_as_dotnet_reads_them(self):
        program = self.build("portable")
        pdb = program.with_suffix(".pdb")
        embedded = self.build("embedded", "-checksumalgorithm:sha1")
        queries, truth = self.truth(pdb)
        for image, file, algorithm in ((program, pdb, "sha256"), (embedded, embedded, "sha1")):
            for found, expected in zip(self.look_up(file, queries), truth):
                self.check_same(found, expected)
            self.check_documents(file, algorithm)
            self.check_identity(image, file, "il_pdb")
        self.assertIn("its embedded PDB is missing", self.refusal("documents", program))
        self.assertIn("neither a portable nor a Windows PDB", self.refusal("documents", b"text"))

        frames = [frame for frame in run_csharp(self, program) if frame[0] == program.name]
        places = {(int(frame[1]), int(frame[4])): (frame[5], int(frame[6])) for frame in frames}
        lines, _ = self.look_up(pdb, places)
        self.assertEqual({key: line[:2] for key, line in lines.items()}, places)
        self.assertGreaterEqual(sum(line[2] for line in lines.values()), 2, "frames at hidden points")

    @needs_windows_sdk
    def test_a_windows_pdb_has_the_lines_of_the_portable_one(self):
        program = self.build("full", "-optimize", on_windows=True)
        pdb = program.with_suffix(".pdb")
        self.assertTrue(pdb.read_bytes().startswith(b"Microsoft C/C++ MSF"))
        queries, truth = self.truth(self.build("portable", "-optimize", on_windows=True).with_suffix(".pdb"))
        lines, ranges = self.look_up(pdb, queries)
        self.check_same(lines, truth[0])
        self.check_same(ranges, truth[1])
        self.check_documents(pdb, "sha256")
        self.check_identity(program, pdb, "il_pdb")


@needs_tools("clang", "lld-link", "llvm-symbolizer", "llvm-pdbutil")
class Native(LinesCase):
    def build(self, machine, *flags, source=NATIVE_SOURCE):
        dll = self.link(source, machine, "-g", "-gcodeview", *flags)
        return dll, dll.with_suffix(".pdb")

    def every_line(self, pdb, rvas=range(0x1000, 0x1800)):
        lines, _ = self.look_up(pdb, [(0, rva) for rva in rvas])
        return {rva: (path, line) for (_, rva), (path, line, _) in lines.items()}

    def test_every_byte_has_the_line_that_llvm_gives(self):
        for machine, flags in (("x64", ()), ("x86", ("-gcolumn-info",)), ("arm64", ()), ("x64", ("-O0",))):
            with self.subTest(machine=machine, flags=flags):
                dll, pdb = self.build(machine, *flags)
                symbols = self.symbols(pdb)
                rvas = [symbol.rva + i for symbol in symbols for i in range(symbol.size)]
                text = "".join(f"{rva:#x}\n" for rva in rvas).encode()
                options = ["--relative-address", "--output-style=JSON", "--no-inlines", f"--obj={dll}"]
                answers = self.execute(["llvm-symbolizer", *options], input=text).out.splitlines()
                frames = [json.loads(answer)["Symbol"][0] for answer in answers]
                expected = {rva: (f["FileName"], f["Line"]) for rva, f in zip(rvas, frames) if f["Line"]}
                self.check_same(self.every_line(pdb), expected)
                self.check_identity(dll, pdb, "native_pdb")

    def test_a_function_from_two_files(self):
        """llvm-symbolizer loses its way among these, so the truth is LLVM's listing of the table."""
        source = NATIVE_SOURCE.replace(
            "room[n] = 1;", '\n#line 70 "/other.h"\nroom[n] = 1;\n#line 90 "/last.h"'
        )
        for machine in ("x64", "arm64"):
            _, pdb = self.build(machine, source=source)
            expected, path = {}, None
            for row in self.execute(["llvm-pdbutil", "dump", "-l", pdb]).out.splitlines():
                path = row.split()[0] if row.startswith("/") else path
                for line, offset in re.findall(r"(\d+) ([0-9A-F]{8}) ", row):
                    expected[0x1000 + int(offset, 16)] = (path, int(line))
            self.check_same(
                self.every_line(pdb, expected), {r: place for r, place in expected.items() if place[1]}
            )
            self.assertIn(("/other.h", 70), expected.values())

    def test_the_lines_of_a_function(self):
        _, pdb = self.build("x64")
        dispatch = next(symbol for symbol in self.symbols(pdb) if symbol.name == "dispatch")
        _, ranges = self.look_up(pdb, [(0, dispatch.rva, dispatch.size)])
        first = NATIVE_SOURCE.split("\n").index("{") + 1
        self.assertEqual(ranges, {dispatch.rva: (str(self.folder / "native.cpp"), first, first + 6)})

    def test_an_address_map_moves_lines(self):
        _, pdb = self.build("x64")
        streams, before = read_msf(pdb.read_bytes()), self.every_line(pdb)
        moves = [(0x9000, 0x1083), (0x9100, 0), (0xA000, 0x1000), (0xA083, 0)]
        set_extra_stream(streams, 3, b"".join(pack("<II", *move) for move in moves))
        streams[3][-2:] = streams[3][-12:-10]
        expected = {r + (0x9000 if r < 0x1083 else 0x9000 - 0x1083): before[r] for r in before if r < 0x1183}
        self.assertEqual(self.every_line(write_msf(streams), range(0x1000, 0xB000)), expected)

    def test_folded_functions_have_no_line(self):
        _, pdb = self.build("x64")
        symbols, before = {symbol.name: symbol for symbol in self.symbols(pdb)}, self.every_line(pdb)
        leaf, outer = symbols["leaf"], symbols["outer"]
        pattern = (
            re.escape(pack("<IH", leaf.rva - 0x1000, 1)) + b"(?=.\0" + re.escape(pack("<I", leaf.size)) + b")"
        )
        data = re.sub(pattern, lambda _: pack("<IH", outer.rva - 0x1000, 1), pdb.read_bytes())
        gone = {symbol.rva + i for symbol in (leaf, outer) for i in range(symbol.size)}
        self.assertEqual(self.every_line(data), {rva: before[rva] for rva in before.keys() - gone})

    def test_checksums_allow_only_other_line_endings(self):
        unix = NATIVE_SOURCE.encode()
        windows, mixed = unix.replace(b"\n", b"\r\n"), unix.replace(b"\n", b"\r\n", 3)
        for compiled, accepted in ((unix, [1, 1, 1]), (windows, [1, 1, 1]), (mixed, [0, 0, 1])):
            _, pdb = self.build("x64", source=compiled.decode())
            self.assertEqual(self.documents(pdb)["native.cpp"][0], "md5")
            self.assertEqual([self.matches(pdb, text) for text in (unix, windows, mixed)], accepted)
            for text in (b"", unix[:-1], unix + b"\n", unix.replace(b"\n", b"\r")):
                self.assertFalse(self.matches(pdb, text))


class Precompiled(LinesCase):
    def il_offsets_at(self, entries, native):
        """The runtime says 0 for unmapped code, and the map's greatest IL offset for an epilog."""
        start = max(entry[0] for entry in entries if entry[0] <= native)
        found = [il for offset, il, _ in entries if offset == start]
        return [il for il in found if il >= 0] or [max(entry[1] for entry in entries) if -3 in found else 0]

    def test_il_offsets_are_those_of_the_runtimes_stack_traces(self):
        program = compile_csharp(self, [self.save(THROWER.encode(), "Thrower.cs")], major=3)
        for major in (3, 6, 8, 10):
            with self.subTest(major=major):
                files, maps, wrong, count = runtime_files(major), {}, [], 0
                for module, token, is_generic, native, il, _, _ in run_csharp(self, program, major=major):
                    # The runtime does not tell which instantiation ran, or whether it was precompiled.
                    if module == program.name or is_generic == "True":
                        continue
                    if module not in maps:
                        maps[module] = {m.token: m for m in self.il_maps(files[module]) if m.image == module}
                    # Some methods are never precompiled, and 3.1 and 6 give one frame a wild native offset.
                    if int(token) not in maps[module] or not 0 < int(native) <= maps[module][int(token)].size:
                        continue
                    entries = maps[module][int(token)].entries
                    count += int(il) > 0
                    # 3.1 looks up the return address itself, and later runtimes the call before it.
                    if int(il) not in self.il_offsets_at(entries, int(native) - (major > 3)):
                        wrong.append((module, hex(int(token)), native, il, entries))
                self.assertEqual(wrong, [])
                self.assertGreater(count, 30)

    def test_every_map_of_corelib_fits_its_code(self):
        for major in (3, 6, 8, 10):
            with self.subTest(major=major):
                maps = self.dump("ilmaps", runtime_files(major)[CORELIB], kind="map")
                maps = [(int(m[1], 16), int(m[-1].split()[0], 16)) for m in maps if len(m) > 3]
                self.assertGreater(len(maps), 20000)
                self.assertEqual([(size, last) for size, last in maps if last > size][:3], [])
