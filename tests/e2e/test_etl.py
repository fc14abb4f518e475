"""The ETL container, the kernel's events, and stack joining."""

from struct import pack

from clr import RUNTIME, Method, utf16
from etl_builder import BOOT, END, IMAGE_ID, KERNEL, PID, START, TID, Etl, app_trace
from harness import Case, needs_judge

MAIN, WORK = Method("Main", 0x10000), Method("Work", 0x20000)
IN_KERNEL = KERNEL + 0x100


def running(**options):
    trace = app_trace(**options)
    trace.image(0, r"\SystemRoot\system32\ntoskrnl.exe", KERNEL if trace.pointer == 8 else 0x80000000, pid=0)
    trace.rundown(0, [MAIN, WORK], start=True)
    return trace


def busy(samples=200, **options):
    trace = running(**options)
    for i in range(samples):
        trace.sample(1 + i, WORK.inside, MAIN.inside)
    return trace


class Container(Case):
    def test_every_width_clock_and_compression_reads_alike(self):
        for options in ({}, {"pointer": 4}, {"clock": 2}, {"clock": 3}, {"compressed": True}):
            with self.subTest(**options):
                self.assertEqual(
                    self.stacks(busy(**options), "--from", 0.0505, "--to", 0.1005), {"Main;Work": 50}
                )
                self.assertTrue(self.info(busy(**options))["complete"])

    @needs_judge
    def test_the_judge_reads_the_built_files_alike(self):
        for options in ({}, {"pointer": 4}, {"compressed": True}):
            judged = self.judge(busy(**options))
            self.assertEqual(judged["rawEvents"], self.info(busy(**options))["events"])
            self.assertEqual(judged["cpuSamples"]["method"], 400)

    def test_every_header_kind(self):
        for pointer in (4, 8):
            trace = running(pointer=pointer)
            for i, options in enumerate(({"kind": "system"}, {"kind": "compact"}, {"counters": 3})):
                trace.bare_sample(1 + i, WORK.inside, **options)
            for instance in (False, True):
                payload = trace.pointers(WORK.inside) + pack("<IHH", TID, 1, 0)
                trace.classic(5, "ce1dbfb4-137e-4da6-87b0-3f59aa102cbc", 46, payload, instance=instance)
            trace.add(6, pack("<HBBHHIQII", 28, 0, 0x90, 7, 0x29, 1, trace.ticks(6), TID, PID))
            self.assertEqual(self.stacks(trace), {"Work": 5})
            self.assertEqual(self.info(trace)["events"], len(trace.events) + 1)

    def test_records_out_of_file_order_are_merged_by_time(self):
        trace = busy(2000)
        trace.bare_sample(0.5, IN_KERNEL, cpu=3)  # its buffer is the last in the file
        trace.stack(0.51, 0.5, [IN_KERNEL], cpu=3)
        trace.stack(0.6, 0.5, [MAIN.inside], cpu=0)
        self.assertEqual(self.stacks(trace), {"Main;Work": 2000, "Main;ntoskrnl!?": 1})

    def test_a_wrapped_circular_file_is_read_by_sequence_number(self):
        trace = busy(400)
        trace.rundown(500, [MAIN, WORK])
        trace.mode = 2
        buffers = trace.data_buffers()
        straight = self.info(trace.assemble(buffers[2:]))
        wrapped = self.info(trace.assemble(buffers[-3:] + buffers[2:-3]))
        self.assertGreater(wrapped["frames"]["named"], 400)
        self.assertEqual((wrapped["frames"], wrapped["stacks"]), (straight["frames"], straight["stacks"]))
        self.assertIn("circular", wrapped["warnings"][0])

    def test_losses_are_counted_from_the_header_and_from_sequence_numbers(self):
        trace = busy(400)
        trace.events_lost = 7
        trace.sample(500, 0x999000)
        buffers = trace.data_buffers()
        info = self.info(trace.assemble(buffers[:2] + buffers[4:]))
        self.assertEqual((info["complete"], info["events_lost"], info["buffers_lost"]), (False, 7, 2))
        self.assertEqual(info["unnamed"][0]["cause"], "events_lost")

    def test_unmerged_files_are_one_recording_even_on_different_clocks(self):
        kernel = app_trace()
        kernel.sample(10, WORK.inside)
        kernel.sample(30, WORK.inside)
        for clock in (1, 2, 3):
            user = Etl(clock=clock)
            user.load(20, WORK)
            self.assertEqual(self.stacks(kernel, user), {"?!?": 1, "Work": 1})
            self.assertEqual(self.stacks(user, kernel), {"?!?": 1, "Work": 1})

    def test_files_of_different_boots_are_refused(self):
        self.assertIn("different machines or boots", self.error("info", busy(), Etl(boot=BOOT + 10**10)))


class Processes(Case):
    def test_process_and_thread_ids_are_reused(self):
        trace = running()
        trace.sample(10, WORK.inside)
        trace.thread(20, END)
        trace.process(20, END)
        trace.process(30, START, name="Other.exe", key=0x999)
        trace.thread(30, START, tid=202)
        trace.process(30, START, pid=300, name="Third.exe")
        trace.thread(30, START, pid=300)
        trace.sample(40, WORK.inside, tid=202)
        trace.bare_sample(50, WORK.inside)
        expected = {
            ("Process App (100)", "Thread (101)", "App!Shop.Program.Work(int32)"): 1,
            ("Process Other (100)", "Thread (202)", "?!?"): 1,
            ("Process Third (300)", "Thread (101)"): 1,
        }
        self.assertEqual(self.folded(trace), expected)

    def test_a_process_whose_start_was_lost_gets_no_names_of_the_last_owner(self):
        trace = running()
        trace.process(20, END)
        trace.sample(40, WORK.inside)
        trace.process(50, 4, name="Other.exe", key=0x999)
        self.assertEqual(list(self.folded(trace)), [("Process Other (100)", "Thread (101)", "?!?")])

    def test_kernel_images_belong_to_every_process(self):
        for pointer, address in ((8, IN_KERNEL), (4, 0x80000100)):
            trace = running(pointer=pointer)
            trace.sample(10, address, MAIN.inside)
            self.assertEqual(self.stacks(trace), {"Main;ntoskrnl!?": 1})

    def test_an_image_has_its_address_only_while_loaded_however_its_path_is_spelled(self):
        trace = running()
        trace.image(10, r"\Windows\First.dll", 0x500000, opcode=10)
        trace.image(20, r"\Device\HarddiskVolume2\windows\first.dll", 0x500000, opcode=END)
        trace.image(30, r"\Windows\second.ni.dll", 0x500000, opcode=10)
        for time in (5, 15, 25, 35):
            trace.sample(time, 0x500100)
        self.assertEqual(self.stacks(trace), {"?!?": 2, "first!?": 1, "second.ni!?": 1})
        self.assertEqual(
            self.causes(trace), {"no_rundown": 2, "native_without_symbols": 1, "precompiled_without_image": 1}
        )

    def test_image_id_records_give_images_their_identity(self):
        trace = running()
        trace.image(0, r"\Windows\a.dll", 0x500000)
        trace.image(0, r"\Windows\b.dll", 0x600000)
        trace.classic(0, IMAGE_ID, 36, pack("<QI16sI", 0x500000, PID, b"g" * 16, 1) + b"a.pdb\0")
        app = next(p for p in self.info(trace)["processes"] if p["pid"] == PID)
        self.assertEqual((app["images"], app["images_with_pdb_identity"]), (2, 1))

    def test_idle_samples_are_left_out_unless_they_are_interrupts(self):
        trace = running()
        trace.bare_sample(1, IN_KERNEL, tid=0)
        trace.bare_sample(2, IN_KERNEL, tid=0, flags=1)
        info = self.info(trace)
        self.assertEqual((info["samples"], info["idle_samples"]), (1, 1))

    def test_time_follows_the_announced_interval(self):
        trace = busy(2)
        trace.kernel(10, 0x0F, 73, pack("<III", 0, 1250, 10000) + utf16("Timer"), version=3)
        trace.kernel(20, 0x0F, 72, pack("<III", 0, 5000, 1250), version=3)
        trace.sample(30, MAIN.inside)
        self.assertEqual(self.stacks(trace, "--metric", "time"), {"Main;Work": 250_000, "Main": 500_000})


class Stacks(Case):
    def kernel_half(self, trace, time, tid=TID):
        trace.bare_sample(time, IN_KERNEL, tid)
        trace.stack(time + 0.01, time, [IN_KERNEL], tid=tid)

    def test_one_user_half_completes_its_threads_kernel_halves(self):
        trace = running()
        self.kernel_half(trace, 1)
        self.kernel_half(trace, 2)
        self.kernel_half(trace, 2.5, tid=202)
        trace.stack(3, 1, [WORK.start, MAIN.inside], cpu=1)
        trace.stack(4, 3.5, [WORK.inside], tid=303)
        self.assertEqual(self.stacks(trace), {"Main;Work;ntoskrnl!?": 2, "ntoskrnl!?": 1})
        self.assertEqual(self.info(trace)["stacks"], {"missing": 0, "cut": 0, "partial": 1, "orphaned": 1})

    def test_a_new_thread_does_not_complete_the_halves_of_its_ids_last_owner(self):
        trace = running()
        self.kernel_half(trace, 1)
        trace.thread(2, END)
        trace.thread(3, START)
        trace.sample(4, WORK.inside)
        self.assertEqual(self.stacks(trace), {"ntoskrnl!?": 1, "Work": 1})

    def test_extended_data_does_not_complete_a_stack_records_half(self):
        trace = running()
        self.kernel_half(trace, 1)
        trace.event(2, stack=[MAIN.inside])
        trace.stack(3, 1, [WORK.inside])
        self.assertEqual(self.stacks(trace), {"Work;ntoskrnl!?": 1})

    def test_a_cached_stack_takes_the_next_definition_and_is_resolved_at_the_samples_time(self):
        trace = running()
        for time in (1, 11, 21):
            trace.bare_sample(time, WORK.inside)
            trace.stack(time + 0.01, time, [0x77], opcode=38)
        trace.load(5, Method("Later", WORK.start))
        trace.define_key(10, 0x77, [WORK.inside, MAIN.inside])
        trace.define_key(20, 0x77, [WORK.inside], opcode=36)
        self.assertEqual(self.stacks(trace), {"Main;Work": 1, "Later": 1, "": 1})

    def test_a_kernel_and_a_user_key_can_be_equal(self):
        trace = running()
        trace.bare_sample(1, IN_KERNEL)
        trace.stack(1.01, 1, [0x77], opcode=37)
        trace.stack(1.02, 1, [0x77], opcode=38)
        trace.define_key(10, 0x77, [MAIN.inside])
        trace.define_key(11, 0x77, [IN_KERNEL])
        self.assertEqual(self.stacks(trace), {"Main;ntoskrnl!?": 1})

    def test_32_and_64_bit_records_share_a_file(self):
        trace = running()
        trace.event(1, stack=[WORK.inside, MAIN.inside], pointer=4, items={1: bytes(16)})
        trace.clr(2, RUNTIME, 80, 0, b"", pointer=4)
        trace.clr_stack(2.1, [WORK.inside, MAIN.inside], pointer=4)
        trace.sample(3, WORK.inside, MAIN.inside)
        self.assertEqual(self.stacks(trace, "--metric", "events"), {"Main;Work": 3})

    def test_an_extended_kernel_half_waits_for_its_user_stack_event(self):
        trace = running()
        trace.event(1, stack=[IN_KERNEL])
        trace.event(2, "b675ec37-bdb6-4648-bc92-f3fdc74d3ca2", 18, stack=[MAIN.inside])
        self.assertEqual(self.stacks(trace, "--metric", "events"), {"Main;ntoskrnl!?": 1})

    def test_an_event_with_two_stacks_counts_once(self):
        trace = running()
        trace.clr(1, RUNTIME, 80, 0, b"", stack=[MAIN.inside])
        trace.clr_stack(1.1, [MAIN.inside])
        self.assertEqual(self.stacks(trace, "--metric", "events"), {"Main": 1})

    def test_a_report_charges_a_sample_without_a_stack_to_its_address(self):
        trace = busy(1)
        trace.bare_sample(5, MAIN.inside)
        self.assertEqual([m["self"] for m in self.report(trace)["methods"]], [1, 1])
        self.assertEqual(self.info(trace)["frames"]["total"], 2)
