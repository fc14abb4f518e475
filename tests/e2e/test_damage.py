"""Cut-off, zero-tailed and scrambled traces give what they hold; other files get a clear error."""

import gzip
import io
import json
import lzma
import random
import re
import zipfile
from collections import namedtuple
from struct import pack

import test_etl
from clr import Method
from harness import Case, driver, method_of, parse_folded
from nettrace_builder import SAMPLER, Nettrace, counted, varuint

MAIN = Method("Main", 0x10000)


def blocks_of_samples(version, blocks=3):
    """The trace, and the offset at which each of its event blocks ends."""
    trace, ends = Nettrace(version), []
    trace.load(0, MAIN)
    for block in range(blocks):
        for i in range(10):
            trace.sample(1 + block * 10 + i, MAIN.inside)
        trace.flush()
        ends.append(len(trace.data))
    return bytes(trace), ends


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in entries.items():
            archive.writestr(name, bytes(content))
    return data.getvalue()


class Damage(Case):
    def assert_damaged(self, data, samples, warning):
        info = self.info(data)
        self.assertEqual((info["complete"], info["samples"]), (False, samples))
        self.assertIn(warning, info["warnings"][0])
        self.assertIn(warning, self.error("report", "--strict", data, status=3))

    def test_a_nettrace_gives_every_whole_event(self):
        for version in (3, 4, 6):
            with self.subTest(version=version):
                data, ends = blocks_of_samples(version)
                self.assert_damaged(data[: ends[1]], 20, f"stops at byte {ends[1]:,}")
                self.assert_damaged(data[: ends[1] + 2], 20, f"inside a block at byte {ends[1] + 2:,}")
                self.assert_damaged(data[: ends[2] - 3], 29, f"inside a block at byte {ends[2] - 3:,}")
                self.assert_damaged(data + data, 30, f"after its end mark, from byte {len(data):,}")

    def test_a_zero_tail_adds_no_event(self):
        for version in (3, 4):
            data, ends = blocks_of_samples(version)
            self.assert_damaged(data[: ends[1]] + bytes(5000), 20, f"zeros from byte {ends[1]:,}")
        for version in (4, 6):
            data, ends = blocks_of_samples(version)
            self.assert_damaged(data[: ends[2] - 8] + bytes(5000), 29, "only zeros from byte")

    def test_reading_goes_on_after_a_damaged_block(self):
        data, ends = blocks_of_samples(4)
        for filler in (b"\0", b"\xee", b"\1"):
            self.assert_damaged(
                data[: ends[0]] + filler * (ends[1] - ends[0]) + data[ends[1] :],
                20,
                f"first at byte {ends[0]:,}",
            )

    def test_zeros_inside_a_block_add_no_event(self):
        for version in (4, 6):
            data, ends = blocks_of_samples(version)
            info = self.info(data[: ends[1] - 100] + bytes(90) + data[ends[1] - 10 :])
            self.assertIn(info["samples"], range(21, 26))
            self.assertIn("is damaged", info["warnings"][0])

    def test_zeros_inside_a_stack_block_give_no_event_another_stack(self):
        trace = Nettrace()
        for i in range(10):
            trace.sample(i, 0x1111 * (i + 1))
        data = bytes(trace)
        third = data.index((0x3333).to_bytes(8, "little")) - 4
        info = self.info(data[:third] + bytes(24) + data[third + 24 :])
        self.assertEqual((info["complete"], info["samples"], info["frames"]["total"]), (False, 10, 0))

    def test_a_cut_circular_file_is_incomplete_and_has_not_wrapped(self):
        trace = test_etl.busy(400)
        trace.mode, trace.max_size = 2, 1
        self.assertTrue(self.info(trace)["complete"])
        (warning,) = self.info(bytes(trace)[: -3 * 4096])["warnings"]
        self.assertIn("was not closed", warning)

    def test_a_cached_stack_whose_definition_was_lost_does_not_take_the_next(self):
        trace = test_etl.app_trace()
        trace.closed = False
        trace.load(1, MAIN)
        for time, address in ((10, 0x90000), (20, MAIN.inside)):
            trace.bare_sample(time, address)
            trace.stack(time + 1, time, [7], opcode=38)
        trace.define_key(30, 7, [MAIN.inside])
        self.assertEqual(self.stacks(trace), {"Main": 1, "": 1})
        for command in ("merge", "repair"):
            self.jitstack(command, trace, "-o", self.folder / "closed.etl", "--force")
            self.assertEqual(self.stacks(self.folder / "closed.etl"), {"Main": 1, "": 1})

    def test_the_time_of_lost_samples_is_charged_to_nothing(self):
        trace = Nettrace()
        for time in (1, 2, 5000, 5001):
            trace.sample(time, MAIN.inside)
            trace.lose(1000 * (time == 2))
        self.assertEqual(self.report(trace, "--metric", "time")["total"], 4 * 10**6)

    def test_an_etl_gives_every_whole_event(self):
        data = bytes(test_etl.busy())
        sample_header = b"\2\0\x11\xc0\x20\x00\x2e\x0f"  # of a record of 32 bytes
        last = len(data) - 4096
        in_last = data[last:].count(sample_header)
        second = data.index(sample_header, data.index(sample_header, last) + 1)
        self.assert_damaged(data[:last], 200 - in_last, f"stops at byte {last:,}")
        self.assert_damaged(
            data[: second + 31], 200 - in_last + 1, f"inside a buffer at byte {second + 31:,}"
        )
        self.assert_damaged(
            data[: second + 32], 200 - in_last + 2, f"inside a buffer at byte {second + 32:,}"
        )
        self.assert_damaged(
            data[: second + 12].ljust(len(data), b"\0"), 200 - in_last + 1, "only zeros from byte"
        )
        self.assert_damaged(data + bytes(8192), 200, f"zeros from byte {len(data):,}")

    def test_an_etl_that_is_still_being_written(self):
        trace = test_etl.busy()
        trace.closed = False
        self.assert_damaged(trace, 200, "still being written")

    def test_a_cut_compressed_buffer_gives_its_start(self):
        trace = test_etl.busy(compressed=True)
        data, last = bytes(trace), len(trace.data_buffers()[-1])
        counts = [self.info(data[:size])["samples"] for size in (-last, -last // 3, None)]
        self.assertEqual(counts, sorted(set(counts)))

    def test_reading_goes_on_after_a_damaged_buffer(self):
        for compressed in (False, True):
            trace = test_etl.busy(compressed=compressed)
            buffers = trace.data_buffers()
            expected = self.info(trace.assemble(buffers[:1] + buffers[2:]))["samples"]
            offset = 4096 + len(buffers[0])
            buffers[1] = b"\xee" * len(buffers[1])
            self.assert_damaged(trace.assemble(buffers), expected, f"first at byte {offset:,}")

    def test_no_cut_or_scramble_crashes(self):
        traces = [blocks_of_samples(version)[0] for version in (3, 4, 6)]
        traces += [
            bytes(test_etl.busy(20, compressed=compressed, buffer_size=1024)) for compressed in (False, True)
        ]
        generator = random.Random(1)
        for data in traces:
            for _ in range(60):
                damaged = bytearray(data[: generator.choice((len(data), generator.randrange(1, len(data))))])
                for _ in range(generator.randrange(6)):
                    damaged[generator.randrange(len(damaged))] = generator.choice(
                        (0, 0xFF, generator.randrange(256))
                    )
                metric = generator.choice(("samples", "time", "events"))
                done = self.jitstack("report", "--json", "--metric", metric, damaged, status=(0, 1))
                self.assertTrue(done.err.startswith("error: ") if done.returncode else json.loads(done.out))


Reading = namedtuple("Reading", "error offset warnings stacks")
# For each sample, by its thread: where the bytes end that make it count, and those that make its stack.
Layout = namedtuple("Layout", "data header_end counted_at whole_at parts")
Part = namedtuple("Part", "start content end threads")  # a block or buffer, and the samples in it
LEAVES = [Method("Even", 0x20000), Method("Odd", 0x30000)]
FIRST_THREAD = 1000


def true_stack(thread):
    return ("Main", LEAVES[thread % 2].name)


class ChartedNettrace(Nettrace):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.header_end, self.blocks = len(self.data), []

    def block(self, name, content):
        start = len(self.data)
        super().block(name, content)
        self.blocks.append((start, len(self.data) - len(content) - (self.version < 6), len(self.data)))


def nettrace_layout(version, compressed=True, groups=3, samples=2):
    """Each group has its own stacks under the same ids, so stale ones would show."""
    trace, ends = ChartedNettrace(version, compressed=compressed), {}
    for method in (MAIN, *LEAVES):
        trace.load(0, method)
    trace.flush()
    threads = range(FIRST_THREAD, FIRST_THREAD + groups * samples)
    for first in threads[::samples]:
        group = threads[first - FIRST_THREAD :][:samples]
        for thread in group[:: -1 if first // samples % 2 else 1]:
            frames = (LEAVES[thread % 2].inside, MAIN.inside)
            trace.event(1 + first, SAMPLER, 0, 0, b"%d" % thread, frames, tid=thread)
        trace.flush()
        ends |= {t: trace.data.rindex(b"%d" % t) + 4 + (4 + 16) * (version == 3) for t in group}
        if version > 3:
            trace.sequence_point()
    parts = [Part(*at, {t for t in threads if at[0] < ends[t] <= at[2]}) for at in trace.blocks]
    return Layout(bytes(trace), trace.header_end, ends, ends, parts)


def etl_layout(compressed=False, pointer=8, samples=12):
    """In a compressed file, the ends are those of whole buffers."""
    trace = test_etl.app_trace(compressed=compressed, pointer=pointer, buffer_size=600)
    for method in (MAIN, *LEAVES):
        trace.load(0, method)
    buffers, counted_at, whole_at, parts = trace.data_buffers(), {}, {}, []
    for first in range(FIRST_THREAD, FIRST_THREAD + samples, 4):
        trace.events, threads = [], range(first, first + 4)
        for thread in threads:
            trace.sample(thread, LEAVES[thread % 2].inside, MAIN.inside, tid=thread)
        records = [record + bytes(-len(record) % 8) for _, _, record in trace.events]
        start = 600 + sum(map(len, buffers))
        buffers.append(trace.buffer(b"".join(records), len(buffers) + 1, 0))
        end = start + len(buffers[-1])
        ends = [start + 72 + sum(map(len, records[:i])) + len(e[2]) for i, e in enumerate(trace.events)]
        counted_at |= dict(zip(threads, [end] * 4 if compressed else ends[0::2]))
        whole_at |= dict(zip(threads, [end] * 4 if compressed else ends[1::2]))
        parts.append(Part(start, start + 72, end, set(threads)))
    return Layout(trace.assemble(buffers), 72 + 32 + 264 + 2 * pointer, counted_at, whole_at, parts)


class Sweeps(Case):
    def read_each(self, traces):
        names = [str(number) for number in range(len(traces))]
        for name, trace in zip(names, traces):
            self.save(trace, name)
        readings = []
        for text in self.execute([driver("read_each"), *names], cwd=self.folder).out.split("file\n")[1:]:
            notes = [line.split("\t") for line in text.splitlines() if "\t" in line]
            folded = parse_folded("\n".join(line for line in text.splitlines() if "\t" not in line))
            readings.append(
                Reading(
                    dict(notes).get("error"),
                    int(dict(notes).get("offset", -1)),
                    " ".join(note for kind, note in notes if kind == "warning"),
                    {
                        int(stack[1][8:-1]): tuple(method_of(frame).split(".")[-1] for frame in stack[2:])
                        for stack in folded
                    },
                )
            )
        self.assertEqual(len(readings), len(traces))
        return readings

    def assert_warned(self, reading, low, high, place):
        self.assertIn(reading.offset, range(low, high + 1), (place, reading))
        self.assertIn(f"byte {reading.offset:,}", reading.warnings, place)

    def whole_samples(self, reading):
        return {thread for thread, stack in reading.stacks.items() if stack == true_stack(thread)}

    def check_every_cut(self, layout, is_exact=True):
        data = layout.data
        *cuts, uncut = self.read_each([data[:size] for size in range(len(data) + 1)])
        self.assertEqual(uncut, (None, -1, "", {thread: true_stack(thread) for thread in layout.whole_at}))
        for size, reading in enumerate(cuts):
            if size < layout.header_end:
                self.assertRegex(reading.error or "", "inside its header|is not an .etl", size)
                continue
            # A cut that follows zeros cannot be told from zeros that a power loss left.
            solid = len(data[:size].rstrip(b"\0"))
            self.assert_warned(reading, solid, size, size)
            certain = size if is_exact and size - solid < 32 else solid
            whole = {thread for thread, end in layout.whole_at.items() if end <= certain}
            self.assertLessEqual(whole, self.whole_samples(reading), size)
            for thread, stack in reading.stacks.items():
                self.assertIn(stack, (true_stack(thread), ("?",), ()), size)  # cut before its stack
                self.assertTrue(not is_exact or layout.counted_at[thread] <= size, size)

    def test_a_netperf_cut_at_every_offset(self):
        self.check_every_cut(nettrace_layout(3, groups=2))

    def test_a_nettrace_cut_at_every_offset(self):
        for version, compressed in ((4, True), (5, False), (6, True)):
            with self.subTest(version=version):
                self.check_every_cut(nettrace_layout(version, compressed, groups=2))

    def test_an_etl_cut_at_every_offset(self):
        for compressed, pointer in ((False, 4), (True, 8)):
            with self.subTest(compressed=compressed):
                self.check_every_cut(etl_layout(compressed, pointer, samples=8), is_exact=not compressed)

    def overwritten(self, layout, parts, keeps_header):
        """Each part in turn is zeroed, filled and scrambled. Gives (part, reading) pairs."""
        generator, cases = random.Random(1), []
        for part in parts:
            start, end = (part.content, part.end - 1) if keeps_header else (part.start, part.end)
            fillers = [bytes(end - start), b"\xff" * (end - start)]
            fillers += [generator.randbytes(end - start) for _ in range(6)]
            cases += [(part, layout.data[:start] + filler + layout.data[end:]) for filler in fillers]
        self.assertTrue(cases)
        return zip((part for part, _ in cases), self.read_each([data for _, data in cases]))

    def test_only_the_samples_of_an_overwritten_block_or_buffer_are_lost(self):
        layouts = {f"eventpipe {version}": nettrace_layout(version, samples=4) for version in (3, 4, 6)}
        layouts |= {"plain rows": nettrace_layout(5, False), "etl": etl_layout(), "lz77": etl_layout(True)}
        for name, layout in layouts.items():
            parts = [part for part in layout.parts if part.threads][:-1]
            for keeps_header in (True, False):
                with self.subTest(name, keeps_header=keeps_header):
                    for part, reading in self.overwritten(layout, parts, keeps_header):
                        self.assert_warned(reading, part.start, part.end, part)
                        expected = {t: true_stack(t) for t in layout.whole_at if t not in part.threads}
                        self.assertEqual(reading.stacks, expected, part)

    def test_no_overwritten_block_gives_a_sample_another_stack(self):
        for version in (4, 6):
            layout = nettrace_layout(version)
            for part, reading in self.overwritten(layout, layout.parts[: -1 if version == 4 else -2], False):
                # In format 6 nothing shows that zeros did not begin in the block before.
                before = layout.parts[max(layout.parts.index(part) - (version == 6), 0)]
                self.assert_warned(reading, before.start, part.end, part)
                for thread, stack in reading.stacks.items():
                    if thread >= FIRST_THREAD:  # a thread whose definition is lost is known by its index
                        true = true_stack(thread)
                        self.assertIn(stack, (true, (true[0], "?"), ("?", "?"), ()), part)

    def test_a_block_of_format_6_is_found_with_its_stacks_at_any_distance(self):
        traces, generator = [], random.Random(1)
        # The gap, and then the stack block, end around the edge of the search's window.
        for gap, stack_size in [(3980 + i, 0) for i in range(80)] + [(0, 4040 + i) for i in range(40)]:
            trace = Nettrace(6)
            for method in (MAIN, *LEAVES):
                trace.load(0, method)
            trace.event(1, SAMPLER, 0, 0, b"1", (LEAVES[0].inside, MAIN.inside), tid=1000)
            trace.flush()
            trace.data += b"\xee" * 4 + generator.randbytes(gap)
            trace.sample(2, LEAVES[1].inside, MAIN.inside, tid=1001)
            trace.stacks.append(bytes(stack_size))
            trace.stack_count += 1
            traces.append(bytes(trace))
        for reading in self.read_each(traces):
            self.assertEqual(reading.stacks, {thread: true_stack(thread) for thread in (1000, 1001)})

    def test_any_flipped_bit_of_a_size_in_format_6_costs_no_sample(self):
        for compressed in (True, False):
            layout = nettrace_layout(6, compressed)
            part = [part for part in layout.parts if part.threads][1]
            traces = [bytearray(layout.data) for _ in range(24)]
            for bit, trace in enumerate(traces):
                trace[part.start + bit // 8] ^= 1 << bit % 8
            for bit, reading in enumerate(self.read_each(traces)):
                self.assert_warned(reading, part.start, part.end, bit)
                self.assertEqual(reading.stacks, {t: true_stack(t) for t in layout.whole_at}, bit)

    def test_damage_across_blocks_of_format_6_costs_only_what_it_touches(self):
        layout, generator = nettrace_layout(6, groups=4, samples=6), random.Random(1)
        first, second, *later = [part for part in layout.parts if part.threads]
        starts = range(first.content + 20, second.start, 3)
        traces = [
            layout.data[:start] + fill(second.content + 9 - start) + layout.data[second.content + 9 :]
            for start in starts
            for fill in (bytes, generator.randbytes)
        ]
        for number, reading in enumerate(self.read_each(traces)):
            start = starts[number // 2]
            self.assert_warned(reading, first.start, second.end, start)
            before = sorted(
                (t for t in first.threads if layout.whole_at[t] <= start), key=layout.whole_at.get
            )
            expected = set(before[:-1]).union(*(part.threads for part in later))
            self.assertLessEqual(expected, self.whole_samples(reading), start)
            self.assertLessEqual(set(reading.stacks), set(layout.whole_at) - second.threads, start)


class GapsInFormat6(Case):
    """Whatever is written between two calls of `mark` is overwritten."""

    def setUp(self):
        super().setUp()
        self.trace, self.marks = Nettrace(6, pid=None), []
        for pid, name in ((7, "Seven"), (8, "Eight")):
            self.trace.load(0, Method(name, 0x10000), pid=pid)

    def mark(self):
        self.trace.flush()
        self.marks.append(len(self.trace.data))

    def damaged(self):
        data = bytearray(bytes(self.trace))
        for start, end in zip(self.marks[::2], self.marks[1::2]):
            data[start:end] = b"\xee" * (end - start)
        return data

    def sample(self, time, pid=7, count=1):
        for _ in range(count):
            self.trace.sample(time, MAIN.inside, pid=pid)

    def test_definitions_outlast_gaps_if_the_file_never_reuses_ids(self):
        for time in range(1, 300):
            self.sample(time)
            self.trace.sequence_point()
            self.mark()
        self.marks.pop()
        self.assertEqual(self.stacks(self.damaged()), {"Seven": 150})

    def lose_a_new_meaning_of_thread_1(self, drop):
        """Process 7's index goes to process 8 in the gap. Only what follows shows that the writer does so."""
        self.sample(1)
        self.mark()
        drop()
        self.sample(2, pid=8)
        self.mark()
        self.sample(3, pid=8, count=10)
        drop()
        self.sample(4, pid=8, count=100)
        self.assertEqual(self.stacks(self.damaged()), {"Seven": 1, "?!?": 10, "Eight": 100})

    def test_threads_are_forgotten_if_sequence_points_drop_them(self):
        self.lose_a_new_meaning_of_thread_1(lambda: self.trace.sequence_point(flags=1))

    def test_threads_are_forgotten_if_their_indexes_are_reused(self):
        def remove_threads():
            self.trace.flush()
            self.trace.block("Remove", b"".join(map(varuint, sum(self.trace.sequences.items(), ()))))
            self.trace.threads.clear()
            self.trace.sequences.clear()

        self.lose_a_new_meaning_of_thread_1(remove_threads)

    def test_unknown_threads_do_not_name_each_others_code(self):
        self.mark()
        threads = {"Eight": {"pid": 8, "tid": 102}, "Seven": {"pid": 7, "tid": 101}}
        for thread in threads.values():
            self.trace.thread_key(thread["pid"], thread["tid"])
        self.mark()
        for time, (name, thread) in enumerate(threads.items(), 1):
            self.trace.load(time, Method(name, 0x50000), **thread)
        for time in range(3, 13):
            self.trace.sample(time, 0x50004, **threads["Eight"])
        self.assertEqual(self.stacks(bytes(self.trace)), {"Eight": 10})
        self.assertEqual(self.stacks(self.damaged()), {"?!?": 10})
        self.jitstack("repair", self.damaged(), "-o", self.folder / "repaired.nettrace")
        self.assertEqual(self.stacks(self.folder / "repaired.nettrace"), {"?!?": 10})

    def test_kinds_of_events_are_forgotten_if_sequence_points_drop_them(self):
        self.trace.sequence_point(flags=2)
        self.sample(1)
        self.mark()
        self.trace.sequence_point(flags=2)
        self.trace.event(2, pid=7)
        self.mark()
        self.trace.event(3, stack=[MAIN.inside], pid=7)
        self.assertEqual(self.info(self.damaged())["samples"], 1)
        self.assertIn("Undefined", self.jitstack("events", self.damaged()).out.splitlines()[-1])

    def test_labels_are_forgotten(self):
        def label(text):
            self.trace.block("Labels", pack("<IIB", 1, 1, 0x85) + counted("request") + counted(text))

        label("first")
        self.mark()
        self.trace.sequence_point()
        label("second")
        self.mark()
        self.trace.event(1, "Labelled", pid=7, labels=1)
        for data, labels in ((self.trace, [b"second"]), (self.damaged(), [])):
            self.jitstack("merge", data, "-o", self.folder / "copy", "--force")
            copy = (self.folder / "copy").read_bytes()
            self.assertEqual(re.findall(b"Labelled|first|second", copy), [b"Labelled", *labels])

    def test_a_cut_block_after_a_gap_gives_its_start(self):
        self.sample(1)
        self.mark()
        self.sample(2)
        self.mark()
        self.sample(3, count=10)
        self.assertEqual(self.stacks(self.damaged()[:-7]), {"Seven": 10})

    def test_the_blocks_of_a_file_that_follows_are_not_taken(self):
        self.sample(1)
        self.mark()
        self.sample(2)
        self.mark()
        info = self.info(self.damaged() + blocks_of_samples(6)[0])
        self.assertEqual(info["samples"], 1)
        self.assertIn(f"damaged block header at byte {self.marks[0]:,}", info["warnings"][0])


class Inputs(Case):
    def test_archives_and_standard_input_give_the_same_stacks(self):
        for data in (bytes(test_etl.busy()), blocks_of_samples(4)[0]):
            plain = self.save(data, "a träce.BIN")
            expected = self.jitstack("convert", plain, "--format", "folded", "-o", "-").out
            self.execute(
                ["bsdtar", "-a", "-cf", "t.7z", "a träce.BIN"],
                cwd=self.folder,
                env={**self.environment, "LC_ALL": "C.UTF-8"},
            )
            self.execute(["bsdtar", "-a", "-cf", "t.tar.gz", "a träce.BIN"], cwd=self.folder)
            forms = [
                data,
                gzip.compress(data),
                lzma.compress(data),
                zipped({"log.txt": b"hello", "deep\\er/ü": data}),
            ]
            forms += [zipped({"inner.zip": forms[-1]})] + [
                (self.folder / name).read_bytes() for name in ("t.7z", "t.tar.gz")
            ]
            for form in forms:
                for source, options in ((form, {}), ("-", {"input": form})):
                    self.assertEqual(
                        self.jitstack("convert", source, "--format", "folded", "-o", "-", **options).out,
                        expected,
                    )

    def test_an_archive_of_several_traces_is_one_recording(self):
        main, snapshot = Nettrace(), Nettrace()
        main.sample(1, MAIN.inside)
        snapshot.rundown(2, [MAIN])
        self.assertEqual(self.stacks(zipped({"main": main, "snapshot": snapshot})), {"Main": 1})

    def test_a_cut_archive_gives_what_it_holds(self):
        data = bytes(test_etl.busy(8000))
        for packed in (gzip.compress(data), lzma.compress(data), zipped({"t.etl": data})):
            info = self.info(packed[: len(packed) * 3 // 4])
            self.assertGreater(info["samples"], 3000)
            self.assertIn("archive that is cut off", " ".join(info["warnings"]))

    def test_gzip_is_checked_and_gives_all_that_it_holds(self):
        data, _ = blocks_of_samples(4)
        packed = gzip.compress(data)
        for damaged in (packed[:-8], packed[:-8] + bytes(4) + packed[-4:]):
            info = self.info(damaged)
            self.assertEqual((info["complete"], info["samples"]), (False, 30))
        self.assertTrue(self.info(gzip.compress(data[:300]) + gzip.compress(data[300:]))["complete"])

    def test_what_is_no_trace_is_called_what_it_is(self):
        for data, words in (
            (b"", "it is empty"),
            (bytes(9000), "nothing but zeros"),
            (b"MZ\x90\0", "Windows program"),
            (b'{"profiles": []}', "JSON"),
            (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
            (b"\x14\0\0\0!FastSerialization.1\4\4\1" + bytes(40), ".etlx"),
            (b"hello\n", "it is text"),
            (b"Nettr", "first bytes of a nettrace"),
            (zipped({"notes.txt": b"hello"}), "compressed file with no"),
            (b"\x1f\x8b\x08\0 not gzip", "cannot unpack"),
            (blocks_of_samples(4)[0][:50], "ends inside its header"),
            (bytes(test_etl.busy())[:200], "ends inside its header"),
            (self.folder, "is a folder"),
            (self.folder / "absent.etl", "No such file"),
        ):
            self.assertIn(words, self.error("info", data))

    def test_a_file_given_twice_is_refused(self):
        path = self.save(test_etl.busy())
        self.assertIn("given twice", self.error("info", path, path, status=2))
