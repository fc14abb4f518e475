"""Which name an address has at a time. Each rule is checked in both containers."""

import json
from struct import pack

import clr
from clr import DYNAMIC, JITTED, RUNDOWN, RUNTIME, Method
from etl_builder import TID, app_trace
from harness import Case, method_of
from nettrace_builder import UPTIME_NS, Nettrace

MAIN = Method("Main", 0x10000)
OLD = Method("Old", 0x20000, flags=JITTED | DYNAMIC)
NEW = Method("New", 0x20000, flags=JITTED | DYNAMIC)
PRECOMPILED = Method("Precompiled", 0x8000, flags=0)
FIRST_USED = Method("FirstUsed", 0x60000)


class Rules:
    def sampled(self, address, *times):
        trace = self.new_trace()
        for time in times:
            trace.sample(time, address)
        return trace

    def test_a_rundown_names_addresses_on_both_sides_of_it(self):
        for start in (False, True):
            trace = self.sampled(MAIN.inside, 10, 30)
            trace.rundown(20, [MAIN], start=start)
            self.assertEqual([s[2:] for s in self.folded(trace)], [("App!Shop.Program.Main(int32)",)])
            self.assertEqual(self.info(trace)["grades"]["exact"], 2)

    def test_code_has_no_name_before_its_load_or_after_a_real_unload(self):
        trace = self.sampled(OLD.inside, 5, 15, 25)
        trace.load(10, OLD)
        trace.unload(20, OLD)
        self.assertEqual(self.stacks(trace), {"Old": 1, "?!?": 2})

    def test_event_144_is_an_unload_in_one_provider_and_a_rundown_in_the_other(self):
        for provider, expected in ((RUNTIME, "?!?"), (RUNDOWN, "Old")):
            trace = self.sampled(OLD.inside, 30)
            trace.load(1, MAIN)
            trace.clr(20, provider, 144, 1, OLD.payload())
            self.assertEqual(self.stacks(trace), {expected: 1})

    def test_a_capture_state_burst_unloads_nothing(self):
        trace = self.new_trace()
        trace.capture_state(20, [OLD, MAIN])
        trace.sample(30, OLD.inside, MAIN.inside)
        self.assertEqual(
            [s[2:] for s in self.folded(trace)],
            [("App!Shop.Program.Main(int32)", "App!Shop.Program.Old(int32)")],
        )

    def test_a_real_unload_during_another_threads_burst_stays_real(self):
        trace = self.sampled(OLD.inside, 30)
        trace.capture_state(20, [MAIN])
        trace.unload(20, OLD, tid=555)
        self.assertEqual(self.stacks(trace), {"?!?": 1})

    def test_a_reused_address_is_resolved_at_each_samples_time(self):
        trace = self.sampled(OLD.inside, 11, 12, 21)
        trace.load(10, OLD)
        trace.load(20, NEW)
        self.assertEqual(self.stacks(trace), {"Old": 2, "New": 1})

    def test_a_load_over_part_of_a_method_ends_all_of_it(self):
        trace = self.sampled(OLD.start + 0xF0, 11, 21)
        trace.load(10, OLD)
        trace.load(20, Method("Small", OLD.start, 0x10))
        self.assertEqual(self.stacks(trace), {"Old": 1, "?!?": 1})

    def test_between_two_owners_with_no_load_or_unload_the_name_is_ambiguous(self):
        trace = self.sampled(OLD.inside, 5, 15, 25)
        trace.rundown(10, [Method("Old", OLD.start)])
        trace.rundown(20, [Method("New", OLD.start)])
        self.assertEqual(self.stacks(trace), {"Old": 1, "?!?": 1, "New": 1})
        self.assertEqual(self.causes(trace), {"ambiguous": 1})

    def test_a_dynamic_method_known_only_from_a_rundown_is_ambiguous(self):
        for time in (10, 30):
            trace = self.new_trace()
            trace.sample(time, OLD.inside, MAIN.inside)
            trace.rundown(20, [OLD, MAIN])
            self.assertEqual(self.stacks(trace), {"Main;?!?": 1})
            [group] = self.info(trace)["unnamed"]
            self.assertEqual(group["cause"], "ambiguous")
            self.assertIn("JIT events", group["advice"])

    def test_a_dynamic_method_is_named_between_two_rundowns_that_list_it(self):
        trace = self.sampled(OLD.inside, 5, 15, 25)
        trace.rundown(10, [OLD])
        trace.rundown(20, [OLD])
        self.assertEqual(self.stacks(trace), {"Old": 1, "?!?": 2})

    def test_unloads_alone_show_which_dynamic_method_had_an_address(self):
        trace = self.sampled(OLD.inside, 5, 15, 16)
        trace.unload(10, OLD)
        trace.rundown(20, [NEW])
        self.assertEqual(self.stacks(trace), {"Old": 1, "New": 2})

    def test_a_loss_can_hide_that_a_dynamic_method_was_replaced(self):
        trace = self.sampled(OLD.inside, 20)
        trace.load(10, OLD)
        self.assertEqual(self.stacks(trace), {"Old": 1})
        self.lose_events(trace)
        self.assertEqual(self.causes(trace), {"ambiguous": 1})

    def test_an_il_stub_is_never_replaced(self):
        stub = Method("IL_STUB_PInvoke", 0x30000, flags=JITTED | DYNAMIC)
        trace = self.sampled(stub.inside, 10)
        trace.rundown(20, [stub])
        self.assertEqual(self.stacks(trace), {"IL_STUB_PInvoke": 1})

    def test_the_leaf_of_an_event_at_a_first_byte_is_in_that_method(self):
        after = Method("After", MAIN.start + MAIN.size)
        trace = self.new_trace()
        trace.event(10, stack=(after.start, after.start))
        trace.rundown(20, [MAIN, after])
        self.assertEqual(self.stacks(trace, "--metric", "events"), {"Main;After": 1})

    def test_a_method_with_an_empty_name_is_unnamed(self):
        nameless = Method("", 0x30000)
        trace = self.sampled(nameless.inside, 10)
        trace.rundown(20, [MAIN, nameless])
        self.assertEqual(self.stacks(trace), {"App!?": 1})
        self.assertEqual(self.info(trace)["frames"]["named"], 0)

    def test_an_entry_names_nothing_unless_all_precompiled_code_in_use_is_known(self):
        def trace_with_entry():
            trace = self.sampled(FIRST_USED.inside, 20)
            trace.entry(10, FIRST_USED)
            return trace

        self.assertEqual(self.causes(trace_with_entry()), {"no_rundown": 1})
        from_start = trace_with_entry()
        from_start.module(1, module=0x8000, path="/dotnet/System.Private.CoreLib.dll")
        self.assertEqual(self.stacks(from_start), {"FirstUsed": 1})
        listed = trace_with_entry()
        listed.rundown(1, [PRECOMPILED])
        self.assertEqual(self.stacks(listed), {"FirstUsed": 1})
        self.lose_events(listed)
        self.assertEqual(self.stacks(listed), {"?!?": 1})

    def test_a_collectible_module_takes_its_methods_with_it_and_its_id_is_reused(self):
        first, second = Method("First", 0x30000, module=0x9000), Method("Second", 0x40000, module=0x9000)
        trace = self.sampled(first.inside, 12, 25)
        for time, method in ((10, first), (30, second)):
            trace.assembly(time, 154, 0x9000, clr.COLLECTIBLE)
            trace.module(time, module=0x9000, path=f"/plugins/{method.name}.dll")
            trace.load(time + 1, method)
        trace.module(20, event=153, module=0x9000, path="/plugins/First.dll")
        trace.sample(40, second.inside)
        self.assertEqual(
            {s[2].split("!")[0]: n for s, n in self.folded(trace).items()}, {"First": 1, "?": 1, "Second": 1}
        )

    def test_a_return_address_can_be_the_next_methods_first_byte(self):
        after = Method("After", MAIN.start + MAIN.size)
        trace = self.new_trace()
        trace.sample(10, after.start, after.start)
        trace.rundown(20, [MAIN, after])
        self.assertEqual(self.stacks(trace), {"Main;After": 1})

    def test_an_entry_ends_at_the_next_known_code_and_at_the_maximum(self):
        first, last = Method("First", MAIN.start - 0x200), Method("Last", 0x50000)
        trace = self.new_trace()
        trace.rundown(1, [MAIN, PRECOMPILED])
        for method in (first, last, Method("NotPrecompiled", 0)):
            trace.entry(10, method)
        trace.sample(5, last.start)
        for i, address in enumerate(
            (MAIN.start - 1, MAIN.start + MAIN.size, last.start + 8191, last.start + 8192, 8)
        ):
            trace.sample(20 + i, address)
        self.assertEqual(self.stacks(trace), {"First": 1, "Last": 1, "?!?": 4})
        self.assertEqual(self.info(trace)["grades"]["inferred"], 2)

    def test_an_entry_gives_way_to_the_true_size(self):
        trace = self.sampled(MAIN.start + MAIN.size, 20)
        trace.entry(10, MAIN)
        trace.rundown(30, [MAIN])
        self.assertEqual(self.stacks(trace), {"?!?": 1})

    def test_an_entry_gets_a_module_only_between_two_methods_of_it(self):
        trace = self.new_trace()
        trace.rundown(1, [Method("Low", 0x10000, flags=0), Method("High", 0x12000, flags=0)])
        for method in (Method("Between", 0x11000), Method("Above", 0x13000)):
            trace.entry(10, method)
            trace.sample(20 + method.start / 0x1000, method.start)
        self.assertEqual({s[2].split("!")[0] for s in self.folded(trace)}, {"App", "ManagedModule"})

    def test_an_event_without_names_gives_the_module_and_still_ends_the_last_owner(self):
        trace = self.sampled(OLD.inside, 11, 21)
        trace.module(1)
        trace.load(10, OLD)
        trace.clr(20, RUNTIME, 141, 1, NEW.payload(verbose=False))
        self.assertEqual(self.stacks(trace), {"Old": 1, "App!?": 1})

    def test_an_event_without_names_takes_them_from_other_evidence_for_its_method(self):
        trace = self.new_trace()
        trace.sample(20, OLD.inside, MAIN.inside)
        for method in (OLD, MAIN):
            trace.clr(10, RUNTIME, 141, 1, method.payload(verbose=False))
        trace.entry(10, MAIN)
        trace.rundown(30, [OLD])
        self.assertEqual(self.stacks(trace), {"Main;Old": 1})

    def test_causes_of_unnamed_frames(self):
        trace = self.sampled(0x90000000, 10)
        trace.load(5, MAIN)
        self.assertEqual(self.causes(trace), {"no_rundown": 1})
        trace.rundown(20, [MAIN], finished=False)
        self.assertEqual(self.causes(trace), {"rundown_cut_short": 1})
        self.assertFalse(self.info(trace)["complete"])
        trace = self.sampled(0x90000000, 10, 30)
        trace.rundown(20, [MAIN])
        self.assertEqual(self.causes(trace), {"outside_known_ranges": 1, "no_rundown": 1})


class InEtl(Rules, Case):
    new_trace = staticmethod(app_trace)

    def lose_events(self, trace):
        trace.events_lost = 1

    def test_a_rundown_without_precompiled_methods_does_not_bound_entries(self):
        trace = self.sampled(FIRST_USED.inside, 20)
        trace.rundown(1, [MAIN])
        trace.entry(10, FIRST_USED)
        self.assertEqual(self.stacks(trace), {"?!?": 1})

    def test_a_context_switch_has_the_stack_of_the_thread_that_it_switches_in(self):
        trace = app_trace()
        trace.thread(0, tid=TID + 1)
        trace.rundown(1, [MAIN, PRECOMPILED])
        for time, threads in ((10, [TID]), (20, [TID, TID + 1])):
            for cpu, tid in enumerate(threads):
                trace.kernel(time, 5, 36, pack("<II16x", tid, 0), kind="perfinfo", cpu=cpu)
            trace.stack(time + 0.01, time, [PRECOMPILED.inside], tid=TID + 1)
            trace.stack(time + 0.02, time, [MAIN.inside])
        listed = self.jitstack("events", trace, "--json", "--stacks", "--event", "kernel:Thread/CSwitch").out
        stacks = [(e["tid"], method_of(e["stack"][0])) for e in map(json.loads, listed.splitlines())]
        main, other = (TID, "Shop.Program.Main"), (TID + 1, "Shop.Program.Precompiled")
        self.assertEqual(stacks, [main, main, other])

    def test_no_code_reaches_across_the_load_or_unload_of_an_image(self):
        precompiled = Method("Precompiled", 0x50000, flags=0)
        trace = self.sampled(MAIN.inside, 5, 15, 25)
        trace.load(1, MAIN)
        trace.image(10, "native.dll", MAIN.start, 10)
        trace.image(20, "native.dll", MAIN.start, 2)
        for time in (6, 16, 26):
            trace.sample(time, precompiled.inside)
        trace.image(10, "App.ni.dll", precompiled.start, 10)
        trace.rundown(18, [precompiled])
        trace.image(20, "App.ni.dll", precompiled.start, 2)
        self.assertEqual(self.stacks(trace), {"Main": 1, "native!?": 1, "Precompiled": 1, "?!?": 3})
        self.assertEqual(self.info(trace)["grades"]["exact"], 2)

    def test_an_entry_ends_with_its_image(self):
        trace = self.sampled(0x50FFF, 20)
        trace.sample(21, 0x51000)
        trace.image(0, "App.dll", 0x50000, size=0x1000)
        trace.rundown(1, [PRECOMPILED])
        trace.entry(10, Method("Last", 0x50F00))
        self.assertEqual(self.stacks(trace), {"Last": 1, "?!?": 1})

    def test_an_exit_ends_the_code_even_if_the_next_start_is_missing(self):
        for next_thread, last in ((True, 50), (False, 2000)):
            trace = self.sampled(MAIN.inside, 10, 21, last)
            trace.load(1, MAIN)
            trace.process(20, 2)
            if next_thread:
                trace.thread(40, 1)
            self.assertEqual(self.stacks(trace), {"Main": 2, "?!?": 1})


class InNettrace(Rules, Case):
    new_trace = Nettrace

    def lose_events(self, trace):
        trace.lose(1)
        trace.event(50)

    def test_a_snapshot_from_before_the_trace_does_not_bound_its_entries(self):
        snapshot = Nettrace()
        snapshot.rundown(1, [PRECOMPILED])
        for start, expected in ((0, "FirstUsed"), (5, "?!?")):
            trace = self.sampled(FIRST_USED.inside, 20)
            trace.entry(10, FIRST_USED)
            later = pack("<QQ", UPTIME_NS + start * 10**6, 10**9)
            self.assertEqual(
                self.stacks(bytes(trace).replace(pack("<QQ", UPTIME_NS, 10**9), later, 1), snapshot),
                {expected: 1},
            )

    def test_jit_events_of_a_later_trace_say_nothing_of_an_earlier_one(self):
        later = Nettrace()
        later.data = later.data.replace(pack("<Q", UPTIME_NS), pack("<Q", UPTIME_NS + 20 * 10**6), 1)
        later.load(21, MAIN)
        later.rundown(30, [OLD])
        self.assertEqual(self.stacks(self.sampled(OLD.inside, 10), later), {"?!?": 1})
