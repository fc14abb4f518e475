"""Real traces, against their known answers and against the judge."""

from collections import Counter

from harness import CORPUS, Case, frame_counts, method_of, needs_corpus, needs_judge, recorded, samples_with

EVENTS_AND_SAMPLES = {
    "etl/framework-x64.etl.zip": (179474, 6320),
    "etl/shutdown-capture-dcstop.etl.xz": (178890, 6320),
    "etl/shutdown-capture-unload.etl.xz": (162398, 6320),
    "etl/shutdown-pid-reuse.etl.xz": (162399, 6320),
    "etl/shutdown-address-reuse.etl.xz": (145381, 6320),
    "etl/framework-x86-ngen.etl.zip": (185961, 4854),
    "etl/win11-no-rundown.etl": (23249, 755),
    "etl/unmerged-core31.zip": (100753, 0),
    "etl/kernel-shutdown.etl": (17078, 0),
    "etl/gc-circular.etl.zip": (71, 0),
    "etl/tracelogging.etl.zip": (7, 0),
    "etl/wpp.etl": (49, 0),
    "etl/win7-http.etl": (2042, 0),
    "etl/pointer32-compressed.etl": (2, 0),
    "etl/image-32-v0.etl": (27, 0),
    "etl/image-64-v1.etl": (27, 0),
    "etl/process-32-v1.etl": (3, 0),
    "etl/process-32-v3.etl": (9, 0),
    "etl/process-64-v2.etl": (9, 0),
    "nettrace/arm32.nettrace.zip": (114565, 921),
    "nettrace/macos.nettrace.zip": (32247, 6331),
    "nettrace/core21.netperf.zip": (28689, 6),
    "nettrace/alloc.nettrace": (3783, 0),
    "nettrace/contention.nettrace": (5206, 68),
    "nettrace/exceptions.nettrace": (12744, 48),
    "nettrace/array-payloads.nettrace.zip": (1970, 0),
}


def unnamed(info):
    return info["frames"]["total"] - info["frames"]["named"]


@needs_corpus
class Corpus(Case):
    def test_event_and_sample_counts(self):
        for name, expected in EVENTS_AND_SAMPLES.items():
            info = self.info(CORPUS / name)
            self.assertEqual((info["events"], info["samples"], info["warnings"]), (*expected, []), name)

    def test_a_really_truncated_file(self):
        info = self.info(CORPUS / "nettrace/truncated.nettrace")
        self.assertGreaterEqual(info["events"], 19799)
        self.assertGreaterEqual(info["samples"], 7278)
        self.assertEqual((info["complete"], info["frames"]["named"]), (False, 0))

    @needs_judge
    def test_every_frame_that_the_judge_names_has_that_name(self):
        for name, (_, samples) in EVENTS_AND_SAMPLES.items():
            if samples == 0 or "address-reuse" in name:
                continue
            judged = frame_counts(self.judge_folded(*self.unpack(CORPUS / name)))
            missing = judged - frame_counts(self.folded(CORPUS / name))
            self.assertGreater(len(judged), 1)
            names = {frame: count for frame, count in missing.items() if not frame.endswith("!?")}
            # Without JIT events, the judge gives a dynamic method all that ever ran at its addresses.
            self.assertEqual([frame for frame in names if "!dynamicClass." not in frame], [], name)
            self.assertEqual(sum(names.values()), 32 if "arm32" in name else 0, name)

    def test_shutdown_traces_get_the_names_of_the_intact_one(self):
        intact = self.folded(CORPUS / "etl/framework-x64.etl.zip")
        for name in ("capture-dcstop", "capture-unload", "pid-reuse"):
            path = CORPUS / f"etl/shutdown-{name}.etl.xz"
            self.assertEqual(
                self.info(path)["frames"],
                {"total": 128528, "named": 29943, "module_only": 98258, "unknown": 327},
            )
            stacks = self.folded(path)
            methods = ("Test.Program.Main", "System.DateTime.get_Now", "System.DateTime.GetDatePart")
            self.assertEqual([samples_with(stacks, method) for method in methods], [4935, 4707, 1866])
            self.assertEqual(stacks, intact)

    def test_address_reuse_at_shutdown(self):
        stacks = self.folded(CORPUS / "etl/shutdown-address-reuse.etl.xz")
        self.assertEqual(
            [samples_with(stacks, f"Test.Program.{name}") for name in ("Xain", "Main")], [2379, 2556]
        )

    def test_old_process_and_image_payloads(self):
        # The two "64" files mark their 64-bit payloads as 32-bit, so no reader can decode those.
        for name in ("process-32-v1", "process-32-v3"):
            names = {process["name"] for process in self.info(CORPUS / f"etl/{name}.etl")["processes"]}
            self.assertIn("notepad", names, name)
        processes = self.info(CORPUS / "etl/image-32-v0.etl")["processes"]
        self.assertGreater(sum(process["images"] for process in processes), 5)

    def test_killed_processes_agree_with_their_answer_keys(self):
        def methods(stacks):
            named = Counter()
            for stack, count in stacks.items():
                named[tuple(frame.split("!", 1)[1] for frame in stack[2:])] += count
            return named

        for runtime, allowed in (("net10", 0), ("net3", 0), ("net8", 2)):
            main, snapshot, truth = recorded(
                *(f"killed-{runtime}.{part}" for part in ("main", "snapshot", "truth"))
            )
            self.assertLessEqual(unnamed(self.info(main, snapshot)), allowed)
            self.assertEqual(methods(self.folded(main, snapshot)), methods(self.folded(main, truth)))
            ours, true = frame_counts(self.folded(main, snapshot)), frame_counts(self.folded(main, truth))
            self.assertEqual([frame for frame in ours - true if not frame.startswith("managedmodule!")], [])
            entries = [
                m["name"] for m in self.report(main, truth, "--raw")["methods"] if m["grade"] == "inferred"
            ]
            self.assertEqual(
                [name for name in entries if "dynamicClass" not in name], [], "the key must not guess too"
            )

    def test_each_dynamic_method_keeps_its_own_samples(self):
        for path in recorded("dyn-reuse-net10", "dyn-reuse-nounload-net10"):
            stacks = self.folded(path)
            counts = [samples_with(stacks, f"dynamicClass.Dyn{i}") for i in range(12)]
            self.assertEqual(counts, [37, 36, 36, 30, 37, 36, 33, 30, 37, 35, 37, 28])

    def test_each_collectible_assembly_keeps_its_own_samples(self):
        stacks = self.folded(*recorded("collectible-net10"))
        counts = [samples_with(stacks, f"Plug{i}.Alc{i}") for i in range(12)]
        self.assertEqual(counts, [22, 27, 24, 14, 23, 21, 26, 31, 33, 32, 34, 34])

    def test_an_overflowed_snapshot_is_incomplete(self):
        info = self.info(*recorded("snapshot-overflow-net10"))
        self.assertEqual(
            (info["complete"], info["events_lost"], info["processes"][0]["rundown"]),
            (False, 95216, "cut_short"),
        )

    def test_causes(self):
        for paths, expected in (
            (recorded("stock-kill-net10"), {"no_rundown": 3224}),
            (recorded("noentry-net10.main", "noentry-net10.snapshot"), {"precompiled_without_image": 894}),
            (recorded("noentry-net10.merged-inplace"), {"precompiled_without_image": 894}),
            (recorded("dyn-samples-only-net10"), {"outside_known_ranges": 393}),
            ([CORPUS / "bench/web.nettrace.xz"], {"precompiled_without_image": 8332}),
        ):
            self.assertEqual(self.causes(*paths), expected)
        cut = self.causes(*recorded("cut-in-rundown-net10"))
        self.assertEqual(list(cut), ["rundown_cut_short"])
        self.assertLessEqual(cut["rundown_cut_short"], 533)

    def test_traces_of_different_runs_are_kept_apart_or_refused(self):
        both = recorded("killed-net10.main", "killed-net8.snapshot")
        self.assertEqual(self.info(*both)["frames"], self.info(both[0])["frames"])
        self.assertIn("boots", self.error("info", CORPUS / "etl/wpp.etl", CORPUS / "etl/win7-http.etl"))

    def test_a_deep_stack_is_marked(self):
        [cut] = self.report(*recorded("deep-net10"), "--callers", "Sleeper")["methods"]
        self.assertEqual(
            (method_of(cut["name"]), cut["callers"][-1]["name"]),
            ("Work.Sleeper", "[stack cut at 100 frames]"),
        )
