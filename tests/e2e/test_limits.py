"""The limits of docs/reference/formats.md, and small files that could ask for much work. Each run has
little memory and CPU time, and fails the test if it needs more."""

import gzip
import io
import json
import lzma
import os
import random
import resource
import tarfile
import zipfile
from struct import pack

import test_etl
from clr import Method
from etl_builder import KERNEL, Etl, app_trace
from harness import IS_LINUX, IS_SANITIZED, Case
from image_builder import Image
from image_harness import ImageCase
from nettrace_builder import Nettrace
from test_damage import MAIN, blocks_of_samples, zipped

MIB = 1 << 20


def confine():
    """As with ulimit -v, -t, -f and -n."""
    if IS_LINUX and not IS_SANITIZED:  # AddressSanitizer and macOS need a vast address space
        resource.setrlimit(resource.RLIMIT_AS, (512 * MIB, 512 * MIB))
    seconds = 60 if IS_SANITIZED else 10
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    resource.setrlimit(resource.RLIMIT_FSIZE, (300 * MIB, 300 * MIB))
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


class Confined(Case):
    def execute(self, command, **options):
        return super().execute(command, preexec_fn=confine, **options)


class Containers(Confined):
    def swelling(self, processors):
        """Compressed buffers of 90 bytes that each expand to 16 MiB."""
        trace = Etl(compressed=True)
        body = pack("<IBHBBHI", 1 << 30, 0xFF, 7, 15, 255, 0, 16 * MIB - 72 - 4)
        data = bytearray(trace.assemble([]))
        data[104:108] = pack("<I", 16 * MIB)
        for sequence, cpu in enumerate(processors, 1):
            sizes = (72 + len(body), 16 * MIB, sequence, cpu, 0, 3, 16 * MIB, 0x60, 0)
            data += pack("<II16xQ8xHHIIHH16x", *sizes) + body
        return data

    def test_the_size_of_an_etl_buffer(self):
        data = bytes(test_etl.busy(10, buffer_size=16 * MIB))
        self.assertEqual(self.info(data)["samples"], 10)
        self.assertIn("the limit is 16 MiB", self.error("info", data[:104] + b"\1" + data[105:4096]))

    def test_one_buffer_of_each_processor(self):
        self.assertIn("the limit of 1 GiB", self.error("info", self.swelling(range(65))))

    def test_the_expansion_of_etl_buffers(self):
        self.assertEqual(self.info(self.swelling([0] * 2))["events"], 1)
        self.assertIn("2,000 times its size", self.error("info", self.swelling([0] * 5000)))

    def with_a_large_block(self, size, ending):
        """A sparse file of 20 samples, a block of an unknown kind, and `ending`."""
        data, ends = blocks_of_samples(4)
        start = data[: ends[1]] + Nettrace().object_start("LargeBlock", 2) + pack("<I", size)
        path = self.save(start)
        os.truncate(path, len(start) + -len(start) % 4 + size)
        with open(path, "ab") as file:
            file.write(ending)
        return path

    def test_the_size_of_a_nettrace_block(self):
        self.assertEqual(self.info(self.with_a_large_block(256 * MIB, b"\6\1"))["samples"], 20)
        next_block = Nettrace().object_start("EventBlock", 2)
        for size in (256 * MIB + 1, 4095 * MIB):
            for ending in (b"\6", b"\6\1", b"\6" + next_block):
                self.assertRegex(
                    self.error("info", self.with_a_large_block(size, ending)),
                    f"a block of {size:,} bytes at byte [0-9,]+, and the limit is 256 MiB",
                )

    def test_a_stray_end_tag_does_not_make_a_garbage_size_real(self):
        info = self.info(self.with_a_large_block(256 * MIB + 1, b"\6 and no block"))
        self.assertEqual(info["samples"], 20)
        self.assertIn("is damaged", " ".join(info["warnings"]))

    def test_a_garbage_size_of_a_nettrace_block_is_damage(self):
        data, ends = blocks_of_samples(4)
        header = Nettrace().object_start("EventBlock", 2) + pack("<I", 600 * MIB)
        path = self.save(data[: ends[1]] + header)
        info = self.info(data[: ends[1]] + header + bytes(-len(header) % 4) + data[ends[1] :])
        self.assertEqual(info["samples"], 30)
        self.assertIn(f"first at byte {ends[1]:,}", info["warnings"][0])
        self.assertEqual(self.info(path)["samples"], 20)

    def test_the_search_for_a_block_of_format_6_is_linear(self):
        data, ends = blocks_of_samples(6)
        start, last = data[: ends[1]], data[ends[1] :]
        count = 100000
        # Each of these leads a search through nearly all the rest, in vain.
        event_heads = pack("<IHHQQ", 2 << 24 | 0xFFFFFF, 20, 1, 5, 6) * count
        ends_at_the_next = b"".join(pack("<I", 5 << 24 | 4 * left) for left in range(6 * count, 0, -1))
        events = pack("<IHHQQ", 2 << 24 | 23, 20, 1, 5, 6) + b"\1\x63\5"
        leaps = b"".join(events + pack("<I", 99 << 24 | 31 * left) for left in range(count)[::-1])
        leaps += pack("<I", 99 << 24) * count + bytes(4)
        for garbage in (event_heads, ends_at_the_next + bytes(4), leaps):
            info = self.info(start + pack("<I", 1) + garbage + last)
            self.assertEqual((info["complete"], info["samples"] >= 20), (False, True))

    def test_the_size_of_a_map(self):
        path = self.save(b"10000 100 Main\n", "big.map")
        os.truncate(path, 1024 * MIB + 1)
        for option in ("--perf-map", "--il-map"):
            self.assertIn("the limit for a map", self.error("report", blocks_of_samples(4)[0], option, path))


class Stacks(Confined):
    def test_the_depth_of_an_eventpipe_stack(self):
        for version in (3, 4, 6):
            deepest, deeper = Nettrace(version), Nettrace(version)
            deepest.sample(1, *[MAIN.inside] * 16384)
            deeper.sample(1, *[MAIN.inside] * 16385)
            self.assertEqual(self.info(deepest)["frames"]["total"], 16384)
            self.assertIn("more than 16,384 frames", self.error("report", deeper))

    def test_every_output_takes_the_deepest_stack(self):
        trace = Nettrace()
        trace.load(0, MAIN)
        trace.sample(1, *[MAIN.inside] * 16384)
        path = self.save(trace)
        for form in ("folded", "speedscope", "html", "pprof", "firefox", "chromium", "sqlite"):
            self.jitstack("convert", path, "--format", form, "-o", self.folder / "out")

    def test_folded_stacks_take_no_memory_for_each_thread_that_shares_them(self):
        trace = Nettrace()
        trace.load(0, Method("M", MAIN.start))
        trace.sample(1, *[MAIN.inside] * 16384)
        for tid in range(1000, 1800):
            trace.rows.append((trace.rows[-1][0], 1, tid, *trace.rows[-1][3:]))
        self.assertEqual(self.info(trace)["frames"]["total"], 801 * 16384)
        self.jitstack("convert", trace, "--format", "folded", "-o", os.devnull)

    def cached_kernel_halves(self, owner_times):
        trace = app_trace(buffer_size=65536)
        for time in sorted(set(owner_times)):
            trace.bare_sample(time, KERNEL)
        for time in owner_times:
            trace.stack(time + 0.5, time, [7], opcode=37)
        trace.define_key(max(owner_times) + 1, 7, [KERNEL] * 8000)
        return trace

    def test_the_depth_of_a_kernel_half_that_is_continued(self):
        self.assertEqual(self.info(self.cached_kernel_halves([1] * 2))["frames"]["total"], 16000)
        self.assertIn("more than 16,384 frames", self.error("info", self.cached_kernel_halves([1] * 20000)))

    def test_kernel_halves_that_wait_on_many_threads(self):
        trace = app_trace(buffer_size=65536)
        for i in range(9000):
            trace.bare_sample(1 + i, KERNEL, tid=1000 + i % 100)
            trace.stack(1.5 + i, 1 + i, [7], opcode=37, tid=1000 + i % 100)
        trace.define_key(10000, 7, [KERNEL] * 8000)
        self.assertEqual(self.info(trace)["frames"]["total"], 9000 * 8000)


class Types(Confined, ImageCase):
    GENERIC = b"\x15\x12\4\1"  # the image's first type, with one argument

    def test_a_method_whose_signature_nests_too_deep_has_no_name(self):
        image = Image()
        for levels in (64, 65, 3000):
            image.method(f"Nested{levels}", signature=b"\0\1\1" + self.GENERIC * (levels - 1) + b"\x08")
        self.assertEqual([s.name.split("(")[0] for s in self.symbols(image)], ["Shop.Cart.Nested64"])

    def test_an_image_whose_instantiations_nest_too_deep_is_refused(self):
        image = Image()
        image.method("Plain")
        image.instance(b"\x40" + self.GENERIC * 10000 + b"\x08\1")
        self.assertIn(
            "generic methods is damaged, or nests types more than 64 deep", self.refusal("symbols", image)
        )


class Archives(Confined):
    TRACE = blocks_of_samples(4)[0]
    REFUSAL = "2,000 times its size"

    def test_an_archive_that_expands_too_far(self):
        inner = gzip.compress(self.TRACE) + gzip.compress(bytes(MIB)) * 20000
        self.assertIn(self.REFUSAL, self.error("info", gzip.compress(inner)))

    def test_an_entry_that_would_be_passed_over_counts_too(self):
        entry = tarfile.TarInfo("filler")
        entry.size = 4096 * MIB
        self.assertIn(self.REFUSAL, self.error("info", lzma.compress(entry.tobuf() + bytes(MIB))))

    def test_what_is_no_trace_is_not_unpacked(self):
        self.assertIn("with no .etl", self.error("info", gzip.compress(bytes(MIB)) * 4000))

    def test_the_zeros_of_a_power_loss_may_pack_as_far_as_they_do(self):
        self.assertEqual(self.info(lzma.compress(self.TRACE + bytes(16 * MIB), preset=1))["samples"], 30)

    def test_the_nesting_of_archives(self):
        packed = zipped({"a": gzip.compress(zipped({"b": self.TRACE}))})
        self.assertEqual(self.info(packed)["samples"], 30)
        self.assertIn("three nested archives", self.error("info", zipped({"c": packed})))

    def test_the_number_of_traces(self):
        trace = Nettrace()
        methods = [Method(f"M{i}", 0x10000 * (i + 1)) for i in range(20)]
        for method in methods:
            method.type = "System.String"
        trace.rundown(1, methods)
        data, archive = bytes(trace), io.BytesIO()
        with zipfile.ZipFile(archive, "w") as entries:
            for i in range(1000):
                entries.writestr(str(i), data)
        self.assertEqual(len(self.info(archive.getvalue())["files"]), 1000)
        self.assertIn("the limit is 1,000 traces", self.error("info", archive.getvalue(), data))


class Mappings(Confined):
    def map(self, trace, time, id, start, end):
        trace.universal(time, 3, id, start, end - 1, 0, f"/{id}.so", 0)

    def unmap(self, trace, time, id, start, end):
        trace.universal(time, 6, id, start, end - 1)

    def test_mappings_and_unloads_agree_with_a_model_of_every_address(self):
        for seed in range(20):
            generator, trace, layers, expected = random.Random(seed), Nettrace(6), {}, {}
            for time in range(1, 40):
                start, end = sorted(generator.sample(range(1, 30), 2))
                if not layers or generator.random() < 0.4:
                    layers[time] = set(range(start, end))
                    self.map(trace, time, time, start, end)
                else:
                    id = generator.choice(list(layers))
                    layers[id] -= set(range(start, end))
                    self.unmap(trace, time, id, start, end)
                for address in generator.sample(range(1, 30), 8):
                    owner = max((id for id in layers if address in layers[id]), default=None)
                    expected[f"Thread ({time * 100 + address})"] = f"{owner}.so!?" if owner else "?!?"
                    trace.cpu(time + 0.5, address, tid=time * 100 + address)
            self.assertEqual({stack[1]: stack[2] for stack in self.folded(trace)}, expected, seed)

    def test_one_mapping_cut_into_many_pieces(self):
        trace, count = Nettrace(6), 70000
        self.map(trace, 0, 1, 0, 16 * count)
        for i in range(count):
            self.unmap(trace, 1, 1, 16 * i, 16 * i + 8)
            if i % 500 == 0:
                trace.flush()
        trace.cpu(2, 16 * 7 + 12, 16 * 7 + 4)
        self.assertEqual(self.stacks(trace), {"?!?;1.so!?": 1})

    def test_unloads_that_meet_too_many_mappings(self):
        trace = Nettrace(6)
        for id in range(5000):
            self.map(trace, 1, id, 0x1000, 0x2000)
            self.unmap(trace, 2, id, 0x1000, 0x2000)
        self.assertIn("overlap too often", self.error("info", trace))


class ManyOfAKind(Confined):
    def test_processes_without_image_records_share_one_pass(self):
        trace = Nettrace(6)
        for pid in range(1, 2001):
            trace.module(1, pid=pid)
            trace.load(1, MAIN, pid=pid)
            trace.cpu(2, MAIN.inside, 0x500000, pid=pid)
            if pid % 200 == 0:
                trace.flush()
        self.assertEqual(self.stacks(trace), {"?!?;Main": 2000})

    def test_modules_and_images_find_each_other(self):
        trace, count = app_trace(buffer_size=65536), 20000
        for i in range(count):
            path = f"C:\\Module{i}.dll"
            trace.image(0, path, 0x10000 * (i + 1))
            trace.module(0, module=2 * i + 2, path=path)
        for first in range(0, count, 100):
            trace.sample(1 + first, *(0x10000 * (i + 1) + 8 for i in range(first, first + 100)))
        self.assertEqual(len(json.loads(self.jitstack("modules", "--json", trace).out)), count)
