"""The events command: decoding, selection and stacks."""

import hashlib
import json
import os
import random
import re
import signal
from struct import pack
from uuid import UUID

from clr import RUNDOWN, RUNTIME, Method, utf16
from etl_builder import GUIDS, KERNEL, OTHER_PROVIDER, PID, START, TID, Etl, app_trace, padded
from harness import DEMO, IS_LINUX, Case, method_of
from nettrace_builder import Nettrace, counted, sized, varuint

MAIN, WORK = Method("Main", 0x10000), Method("Work", 0x20000)
OBJECT, BOOLEAN, CHAR, INT16, INT32, UINT64, FLOAT, DOUBLE = 1, 3, 4, 7, 9, 12, 13, 14
DATE, GUID, STRING, ARRAY = 16, 17, 18, 19
TIME, TIME_TEXT = 132_756_731_757_991_234, "2021-09-09T14:59:35.7991234Z"


def plain(*fields):
    """Nettrace fields of formats 3 to 5. A field is (name, type code), or (name, list of fields)."""
    out = pack("<I", len(fields))
    for name, kind in fields:
        out += (pack("<I", OBJECT) + plain(*kind) if isinstance(kind, list) else pack("<I", kind)) + utf16(
            name
        )
    return out


def tagged(*fields):
    """The same for the parameter tag. A field is (name, ARRAY, ..., type code or list of fields)."""
    out = pack("<I", len(fields))
    for name, *kinds in fields:
        field = utf16(name)
        for kind in kinds:
            field += pack("<I", OBJECT) + tagged(*kind) if isinstance(kind, list) else pack("<I", kind)
        out += pack("<I", 4 + len(field)) + field
    return out


def tag(kind, content):
    return pack("<IB", len(content), kind) + content


def table(*fields):
    """The same for format 6. A field is (name, the bytes of its type)."""
    return pack("<H", len(fields)) + b"".join(sized(counted(name) + bytes(kind)) for name, kind in fields)


def tracelogging(name, *fields, provider="Shop"):
    """Extended data. A field is (name, the bytes of its type)."""
    schema = b"\x80\0" + name.encode() + b"\0" + b"".join(n.encode() + b"\0" + bytes(t) for n, t in fields)
    traits = provider.encode() + b"\0"
    return {12: pack("<H", 2 + len(traits)) + traits, 11: pack("<H", 2 + len(schema)) + schema}


def derived_guid(name):
    namespace = bytes.fromhex("482c2db2c39047c887f81a15bfc130fb")
    digest = bytearray(hashlib.sha1(namespace + name.upper().encode("utf-16-be")).digest()[:16])
    digest[7] = digest[7] & 0x0F | 0x50
    return str(UUID(bytes_le=bytes(digest)))


class Listing(Case):
    def parse(self, line):
        def once_each(pairs):
            self.assertEqual(len(pairs), len(dict(pairs)), line)
            return dict(pairs)

        return json.loads(line, object_pairs_hook=once_each, parse_constant=self.fail)

    def events(self, *words):
        return [self.parse(line) for line in self.jitstack("events", "--json", *words).out.splitlines()]

    def names(self, *words):
        return [event["event"] for event in self.events(*words)]

    def described(self, version, fields, payload, name="E"):
        trace = Nettrace(version)
        trace.event(1, name=name, fields=fields, payload=payload)
        (event,) = self.events(trace)
        return event


class BuiltIn(Listing):
    def test_a_method_event_is_the_same_in_every_container(self):
        expected = {
            "MethodID": hex(MAIN.id),
            "ModuleID": "0x7000",
            "MethodStartAddress": "0x10000",
            "MethodSize": 256,
            "MethodToken": "0x6000001",
            "MethodFlags": "Dynamic|Jitted|0x1000",
            "OptimizationTier": "OptimizedTier1",
            "MethodNamespace": "Shop.Program",
            "MethodName": "Main",
            "MethodSignature": "void  (int32)",
            "ClrInstanceID": 0,
        }
        for trace in (Etl(), Etl(pointer=4), *map(Nettrace, (3, 4, 5, 6))):
            trace.load(1500.25, Method("Main", 0x10000, flags=0x1009 | 4 << 7))
            (event,) = self.events(trace, "--provider", "clr")
            self.assertEqual(event["fields"], expected)
            self.assertEqual(
                [event[key] for key in ("time", "pid", "tid", "provider", "event", "id", "version")],
                [1.50025, PID, TID, RUNTIME, "Method/LoadVerbose", 143, 1],
            )
            self.assertNotIn("undecoded", event)

    def test_what_does_not_fit_is_shown_as_hex(self):
        trace = Nettrace()
        trace.il_map(1, MAIN, {0: -2, 7: 5})
        trace.clr(2, RUNTIME, 190, 0, pack("<QQBH", 1, 0, 0, 60000) + b"\1\2\3\4\5")
        trace.clr(3, RUNDOWN, 146, 1, b"\7\0\xab")
        trace.clr(4, RUNTIME, 999, 0, b"\xfe\1")
        whole, short, long, unknown = self.events(trace)
        self.assertEqual((whole["fields"]["ILOffsets"], whole["fields"]["NativeOffsets"]), ([-2, 5], [0, 7]))
        self.assertEqual((list(short["fields"])[-1], short["undecoded"]), ("CountOfMapEntries", "0102030405"))
        self.assertEqual((long["fields"], long["undecoded"]), ({"ClrInstanceID": 7}, "ab"))
        self.assertEqual((unknown["event"], unknown["undecoded"]), ("EventID(999)", "fe01"))

    def test_kernel_layouts_follow_the_version_and_pointer_size(self):
        for pointer in (4, 8):
            trace = app_trace(pointer=pointer)
            irp, file, key, tid = (trace.pointers(number) for number in (0xA, 0xB, 0xC, TID))
            trace.kernel(1, 4, 67, pack("<Q", 9) + irp + tid + file + key + pack("<II", 512, 0))
            trace.kernel(2, 4, 67, pack("<Q", 9) + irp + file + key + pack("<III", TID, 512, 0), version=3)
            old, new = self.events(trace, "--event", "kernel:FileIO/Read", "--process", "app")
            self.assertEqual(old["fields"], new["fields"])
            self.assertEqual([new["fields"][name] for name in ("FileKey", "IoSize")], ["0xc", 512])

    def test_addresses_and_unknown_kernel_events(self):
        trace = Etl()
        ends = bytes.fromhex("20010db8000000000001000000000001") + bytes(15) + b"\1" + pack(">HH", 443, 50000)
        trace.kernel(1, 8, 27, pack("<II", PID, 10) + ends + bytes(12))
        trace.kernel(2, 5, 200, b"")
        trace.kernel(3, 0x1E, 7, b"")
        _, packet, *others = self.events(trace, "--provider", "kernel")
        self.assertEqual(
            [packet["fields"][name] for name in ("daddr", "saddr", "dport", "sport")],
            ["2001:db8::1:0:0:1", "::1", 443, 50000],
        )
        self.assertEqual([event["event"] for event in others], ["Thread/Opcode(200)", "Group(30)/Opcode(7)"])

    def test_universal_events(self):
        trace = Nettrace(6)
        trace.universal(1, 3, 5, 0x1000, 0x1FFF, 0, "/lib/é.so", 0)
        trace.cpu(2, 0x1100, weight=300)
        mapping, sample = self.events(trace, "--stacks")
        self.assertEqual(
            (mapping["event"], mapping["fields"]["EndAddress"], mapping["fields"]["FileName"]),
            ("ProcessMapping", "0x1fff", "/lib/é.so"),
        )
        self.assertEqual(
            (sample["event"], sample["fields"], sample["stack"]), ("cpu", {"Value": 300}, ["é.so!?"])
        )


class SelfDescribing(Listing):
    def test_plain_fields(self):
        fields = plain(("n", INT16), ("at", [("x", FLOAT), ("when", DATE)]), ("id", GUID), ("big", UINT64))
        payload = pack("<hfQ", -2, 0.1, TIME) + UUID(OTHER_PROVIDER).bytes_le + b"\xff" * 8
        for version in (3, 4, 5):
            self.assertEqual(
                self.described(version, fields, payload)["fields"],
                {"n": -2, "at": {"x": 0.1, "when": TIME_TEXT}, "id": OTHER_PROVIDER, "big": 2**64 - 1},
            )

    def test_tags_bring_arrays_and_the_opcode(self):
        parameters = tagged(("n", ARRAY, INT32), ("s", ARRAY, CHAR), ("o", ARRAY, [("t", STRING)]))
        payload = pack("<HiiH", 2, 1, -1, 2) + "hi".encode("utf-16-le") + pack("<H", 1) + utf16("x")
        event = self.described(5, plain() + tag(77, b"new") + tag(1, b"\7") + tag(2, parameters), payload)
        self.assertEqual(event["fields"], {"n": [1, -1], "s": "hi", "o": [{"t": "x"}]})
        self.assertEqual((event["event"], event["opcode"]), ("E/Resume", 7))

    def test_format_6_types(self):
        fields = table(
            ("signed", [20]),
            ("name", [22, 23, 4, 0]),
            ("near", [24, INT16]),
            ("far", [25, 23]),
            ("o", [OBJECT, *table(("on", [26]), ("u", [21]))]),
            ("at", [DATE]),
        )
        rest = b"\1" + varuint(300) + pack("<8H", 2024, 3, 2, 5, 12, 30, 1, 7)
        head = varuint(5) + b"ab\0z" + pack("<4H", 4 + len(rest), 4, 13 + len(rest) + 4, 2)
        event = self.described(6, fields, head + rest + pack("<hh", 7, -7) + b"ok" + b"\xee")
        self.assertEqual(
            event["fields"],
            {
                "signed": -3,
                "name": "ab",
                "near": [7, -7],
                "far": "ok",
                "o": {"on": True, "u": 300},
                "at": "2024-03-05T12:30:01.007",
            },
        )
        self.assertEqual(event["undecoded"], "ee")

    def test_a_boolean_has_four_bytes_or_one(self):
        for payload in (pack("<Ii", 1, 7), pack("<Bi", 1, 7)):
            event = self.described(4, plain(("on", BOOLEAN), ("n", INT32)), payload)
            self.assertEqual(event["fields"], {"on": True, "n": 7})

    def test_an_unknown_type_ends_the_fields(self):
        event = self.described(4, plain(("a", INT16), ("b", 99), ("c", INT16)), b"\1\0\2\0")
        self.assertEqual((event["fields"], event["undecoded"]), ({"a": 1}, "0200"))

    def test_tracelogging_types(self):
        trace = Etl()
        items = tracelogging(
            "Order",
            ("items", [0x80 | 0x40 | 24, 2]),
            ("name", [22]),
            ("ok", [0x80 | 4, 0x80 | 3, 0x81, 0]),
            ("pair", [0x20 | 20, 2, 0]),
            ("ip", [0x80 | 8, 8]),
            ("user", [19]),
            ("blob", [0x60 | 1, 1, 0, 0xAA]),
            ("last", [2]),
        )
        payload = (
            pack("<H", 1) + sized("a\0b".encode("utf-16-le")) + b"\1" + pack("<II", 10, 11) + b"\x0a\0\0\1"
        )
        payload += bytes.fromhex("010100000000000512000000") + sized(b"\1\2") + b"end\0"
        trace.event(1, payload=payload, items=items, opcode=1)
        (event,) = self.events(trace, "--event", "shop:order")
        self.assertEqual((event["provider"], event["event"]), ("Shop", "Order/Start"))
        self.assertEqual(
            event["fields"],
            {
                "items": [{"name": "a\0b", "ok": True}],
                "pair": ["0xa", "0xb"],
                "ip": "10.0.0.1",
                "user": "S-1-5-18",
                "blob": "0102",
                "last": "end",
            },
        )

    def test_kinds_stay_right_when_there_are_too_many_to_keep(self):
        trace = Etl(buffer_size=65536)
        for i in range(6000):
            fields = [(f"f{i}", [8])] + [(f"absent{n}", [8]) for n in range(60)]
            trace.event(1, payload=pack("<I", i), items=tracelogging("E", *fields))
        fields = [event["fields"] for event in self.events(trace, "--provider", "shop")]
        self.assertEqual(fields, [{f"f{i}": i} for i in range(6000)])


class Untrusted(Listing):
    def test_json_is_valid_for_any_value_or_name(self):
        fields = plain(("a", DOUBLE), ("a", FLOAT), ("a_2", STRING), ("", DOUBLE), ('"\n\ud800', DATE))
        payload = pack("<df", float("nan"), float("-inf")) + utf16('\udc00"\\\u2028') + pack("<dq", 1e300, -1)
        self.assertEqual(
            self.described(4, fields, payload)["fields"],
            {
                "a": "NaN",
                "a_2": "-Infinity",
                "a_2_3": '\ufffd"\\\u2028',
                "_4": 1e300,
                '"\n\ufffd': "0xffffffffffffffff",
            },
        )

    def test_text_stays_on_its_line(self):
        trace = Nettrace()
        fields = plain() + tag(2, tagged(("s\r", STRING), ("o", ARRAY, [("x", INT16), ("y", INT16)])))
        payload = utf16('C:\\ "a"\n\x1b[2J') + pack("<5H", 2, 1, 2, 3, 4) + b"\xab"
        trace.event(1.5, "P\x1b", name="E\n", fields=fields, payload=payload)
        self.assertEqual(
            self.jitstack("events", trace).out,
            "    0.001500 ? 100/101                    "
            r'P\x1b:E\x0a s\x0d="C:\ ""a""\x0a\x1b[2J" o=[{x=1 y=2},{x=3 y=4}] undecoded=ab' + "\n",
        )

    def test_a_schema_cannot_multiply_a_payload(self):
        deep = pack("<I", 1) + pack("<II", OBJECT, 1) * 50000
        empty_structs = table(("a", [22, 22, 22, OBJECT, 0, 0] + [0xFF] * 6))
        for version, fields in ((4, deep), (6, empty_structs)):
            event = self.described(version, fields, b"\1")
            self.assertEqual((event["fields"], event["undecoded"]), ({}, "01"))

    def test_scrambled_payloads_and_schemas(self):
        generator = random.Random(7)

        def noise():
            size = generator.choice((3, 30, 300))
            return bytes(generator.choice((0, 0, 1, 255, generator.randrange(256))) for _ in range(size))

        def scrambled(data):
            return bytes(generator.randrange(32) if generator.random() < 0.04 else byte for byte in data)

        traces = []
        for pointer in (4, 8):
            trace = Etl(pointer=pointer)
            for i in range(6000):
                group = generator.choice((0, 1, 2, 3, 4, 5, 6, 8, 9, 11, 15, 20, 24))
                trace.kernel(i, group, generator.randrange(1, 100), noise(), version=generator.randrange(6))
                provider = generator.choice(list(GUIDS))
                trace.clr(i, provider, generator.randrange(305), generator.randrange(5), noise())
                fields = [("f", [generator.randrange(256), generator.randrange(5)]) for _ in range(4)]
                items = {kind: scrambled(item) for kind, item in tracelogging("E", *fields).items()}
                trace.event(i, id=generator.choice((0, 0xFFFE)), payload=noise(), items=items)
            traces.append((trace, 18001))
        inner = [("b", BOOLEAN), ("s", STRING), ("d", DOUBLE)]
        for version, fields in (
            (4, plain(("o", inner), ("t", DATE), ("g", GUID))),
            (5, plain() + tag(1, b"\1") + tag(2, tagged(("a", ARRAY, inner), ("c", ARRAY, ARRAY, CHAR)))),
            (6, table(("r", [24, 20]), ("d", [25, OBJECT, *table(("x", [22, 4, 2, 0]))]), ("a", [19, 16]))),
        ):
            trace = Nettrace(version)
            for i in range(2000):
                trace.event(i, id=i, name="E", fields=scrambled(fields), payload=noise())
            traces.append((trace, 2000))
        for trace, count in traces:
            path = self.save(trace)
            self.assertEqual(len(self.events(path, "--stacks")), count)
            text = self.jitstack("events", path).out
            self.assertEqual((text.count("\n"), re.findall(r"[\x00-\x09\x0b-\x1f]", text)), (count, []))


class Selection(Listing):
    def mixed(self, trace):
        trace.load(1000, MAIN)
        trace.unload(2000, MAIN, tid=7)
        trace.rundown(3000, [WORK], finished=False)
        return self.save(trace)

    def test_providers_and_events(self):
        load, unload = "Method/LoadVerbose", "Method/UnloadVerbose"
        for path in (self.mixed(Etl()), self.mixed(Nettrace())):
            for words, expected in (
                (["--provider", RUNTIME.upper()], [load, unload]),
                (["--provider", "{" + GUIDS[RUNTIME].upper() + "}"], [load, unload]),
                (["--event", "clr:144"], [unload]),
                (
                    ["--event", "clr:methodloadverbose", "--event", "rundown:144"],
                    [load, "Method/DCStopVerbose"],
                ),
                (["--event", f"clr:{load}", "--provider", "rundown", "-n", 2], [load, "Method/DCStopInit"]),
                (["--provider", "clr", "--thread", 7], [unload]),
                (["--from", 1, "--to", 2], [load]),
            ):
                self.assertEqual(self.names(path, *words), expected, words)

    def test_an_event_source_is_found_by_name_or_guid(self):
        for name in ("Shop-Orders", "A" * 20, "Long.Provider.Name" * 5):
            etl, nettrace = Etl(), Nettrace()
            etl.event(1, derived_guid(name), 5)
            etl.event(2, OTHER_PROVIDER, 6)
            nettrace.event(1, name, name="RequestStart")
            nettrace.event(2, "Other", name="RequestStart")
            self.assertEqual(self.names(etl, "--provider", name.lower()), ["EventID(5)"])
            self.assertEqual(
                self.names(nettrace, "--event", f"{derived_guid(name)}:RequestStart"), ["Request/Start"]
            )

    def test_a_manifest_names_its_provider(self):
        trace = Etl()
        trace.event(
            1, id=0xFFFE, payload=pack("<4B2H", 1, 1, 0, 0x5B, 1, 0) + b'<x><provider name="Shop" a="">'
        )
        trace.event(2, id=3)
        (event,) = self.events(trace, "--event", "shop:3")
        self.assertEqual(event["provider"], "Shop")

    def test_kernel_events_belong_to_whom_their_payload_names(self):
        trace = app_trace()
        trace.process(1, START, pid=200, name="Other.exe")
        trace.thread(2, START, pid=200, tid=201)
        trace.bare_sample(3, 0x1000, tid=201)
        trace.bare_sample(4, 0x1000)
        trace.kernel(5, 5, 36, pack("<II", 201, TID) + bytes(16), kind="perfinfo")
        trace.process(6, START, pid=200, name="Third.exe", key=1)
        self.assertEqual(
            [
                (e["event"], e["process"], e["pid"], e["tid"])
                for e in self.events(trace, "--process", "other")
            ],
            [
                ("Process/Start", "Other", 200, None),
                ("Thread/Start", "Other", 200, 201),
                ("PerfInfo/Sample", "Other", 200, 201),
                ("Thread/CSwitch", "Other", 200, 201),
            ],
        )
        self.assertEqual(self.names(trace, "--thread", TID), ["Thread/DCStart", "PerfInfo/Sample"])
        self.assertEqual(self.names(trace, "--event", "Kernel.Thread:1"), ["Thread/Start"])

    def test_every_version_of_a_switch_is_decoded_whole(self):
        trace = app_trace()
        for version, size in enumerate((16, 24, 24, 24, 28), 1):
            payload = pack("<II8B3I", TID, 7, 8, 9, 1, 0, 6, 97 if version > 2 else 1, 9, 2, 898, 0, 15)
            trace.kernel(version, 5, 36, payload[:size], version=version, kind="perfinfo")
        switches = [event["fields"] for event in self.events(trace, "--event", "kernel:Thread/CSwitch")]
        keys = ("OldThreadWaitMode", "OldThreadState", "NewThreadWaitTime", "ThreadFlags", "Reserved2")
        wait = [1, "WaitingForProcessInSwap"]
        self.assertEqual(
            [[fields[key] for key in keys if key in fields] for fields in switches],
            [wait, [*wait, 898], [*wait, 898, 97], [*wait, 898, 97], [*wait, 898, 97, 15]],
        )

    def test_a_selector_that_matches_nothing_is_named_among_good_ones(self):
        trace = Nettrace()
        trace.event(1, "First", stack=[1])
        trace.event(2, "Second", stack=[1])
        good, bad = ["--event", "First", "--event", "second:1"], ["--event", "Frist", "--event", "Second:2"]
        for source, options in ((trace, {}), ("-", {"input": bytes(trace)})):
            done = self.jitstack("events", source, *good, *bad, "--strict", **options)
            self.assertEqual(len(done.out.splitlines()), 2)
            self.assertEqual(re.findall('warning: "(.*)" matches no event', done.err), ["Frist", "Second:2"])
        for words in ([], ["-n", 1], ["--to", 0.0015]):
            self.assertEqual(self.jitstack("events", trace, *good, *words).err, "")
        report = ["report", trace, "--metric", "events", *good, "--event", "Frist"]
        trim = ["trim", trace, "--provider", "First", "--provider", "Frist", "-o", self.folder / "out"]
        for words in (report, trim):
            self.assertEqual(re.findall('"(.*)" matches no event', self.jitstack(*words).err), ["Frist"])

    def test_messages(self):
        path = self.mixed(Nettrace())
        for words in (["--provider", "nobody"], ["--event", "clr:Method/Load"], ["--process", 5]):
            done = self.jitstack("events", path, *words)
            self.assertEqual(done.out, "")
            self.assertIn("no event matches", done.err)
        for selector in ("", ":1", "clr:", "clr:4294967296"):
            self.assertIn("PROVIDER[:ID|NAME]", self.error("events", path, "--event", selector, status=2))
        self.assertIn("never overwritten", self.error("events", path, "-o", path))
        if IS_LINUX:
            self.assertIn("No space", self.error("events", DEMO, "-o", "/dev/full"))
        self.assertIn("not closed", self.error("events", DEMO, "--strict", "-n", 1, status=3))

    def test_output_to_a_file(self):
        path, out = self.mixed(Etl()), self.folder / "events.txt"
        self.assertEqual(self.jitstack("events", path, "-n", 2, "-o", out).out, "")
        self.assertEqual(out.read_text().splitlines(), self.jitstack("events", path).out.splitlines()[:2])

    def test_a_closed_pipe_ends_the_listing_quietly(self):
        path = self.save(app_trace())
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        self.assertEqual(self.error("events", path, stdout=writer, status=-signal.SIGPIPE), "")
        self.assertEqual(self.error("events", path, stdout=writer, status=0, restore_signals=False), "")


class Stacks(Listing):
    def short_stacks(self, *words):
        return [
            [method_of(frame).split(".")[-1] for frame in event.get("stack", [])]
            for event in self.events("--stacks", *words)
        ]

    def test_etw_stacks_of_every_kind(self):
        trace = app_trace()
        trace.sample(1, WORK.inside, MAIN.inside)
        trace.bare_sample(2, WORK.inside)
        trace.stack(2.1, 2, [0xAB], opcode=38)
        trace.event(3, stack=[MAIN.inside])
        trace.load(4, WORK)
        trace.clr_stack(4.1, [MAIN.inside, MAIN.inside])
        trace.bare_sample(5, WORK.inside)
        trace.define_key(8, 0xAB, [MAIN.inside, WORK.inside])
        trace.rundown(9, [MAIN])
        words = ["--event", "kernel:PerfInfo/Sample", "--event", "clr:143", "--provider", OTHER_PROVIDER]
        self.assertEqual(
            self.short_stacks(trace, *words), [["?", "Main"], ["Main", "?"], ["Main"], ["Main", "Main"], []]
        )
        self.assertFalse(any("stack" in event for event in self.events(trace)))

    def test_nettrace_stacks_as_text(self):
        trace = Nettrace()
        trace.sample(1, WORK.inside, 0x999)
        trace.rundown(2, [WORK])
        lines = self.jitstack("events", trace, "--stacks", "-n", 1).out.splitlines()
        self.assertEqual([line.strip() for line in lines[1:]], ["at App!Shop.Program.Work(int32)", "at ?!?"])

    def test_a_user_half_may_come_millions_of_events_later(self):
        trace = app_trace(buffer_size=65536)
        trace.sample(1, KERNEL + 1)
        early = trace.data_buffers()
        filler = padded(trace.kernel_record(2, 0x1E, 1, b"", kind="perfinfo")) * 4000
        trace.events = []
        trace.stack(3, 1, [MAIN.inside])
        trace.sample(4, WORK.inside)
        trace.rundown(5, [MAIN, WORK])
        late = b"".join(padded(record) for _, _, record in trace.events)
        buffers = [trace.buffer(content, 2 + i, 0) for i, content in enumerate([filler] * 1100 + [late])]
        stacks = self.short_stacks(trace.assemble(early + buffers), "--event", "kernel:PerfInfo/Sample")
        self.assertEqual(stacks, [["?", "Main"], ["Work"]])
