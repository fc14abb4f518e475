"""CPU samples that were taken at a tenth of the rate, among ordinary ones."""

from struct import pack

from cost_traces import REST, WORK, CostTrace
from harness import Case
from nettrace_builder import SAMPLER

MS = 10**6
SPARSE = 128


def mixed():
    """Work runs for 40 ms with 40 samples, and then Rest for 60 ms with 6."""
    built = CostTrace()
    built.trace.event(10, SAMPLER, 0, 101, pack("<IBB", 1, 0, 0))
    for time in range(11, 51):
        built.trace.event(time, SAMPLER, 0, 100, pack("<IBBI", 2, 0, 0, MS), [WORK.inside])
    for time in range(60, 111, 10):
        built.trace.event(time, SAMPLER, 0, 100, pack("<IBBI", 2, 0, SPARSE, 10 * MS), [REST.inside])
    return built


class Mixed(Case):
    def test_every_metric_has_the_true_shares_and_the_same_count(self):
        whole, copy = self.save(mixed()), self.folder / "copy.nettrace"
        self.jitstack("trim", whole, "--from", "5ms", "-o", copy)
        for trace in (whole, copy):
            for metric, unit in (("samples", 1), ("time", MS), ("cpu", MS)):
                stacks = self.folded(trace, "--metric", metric)
                costs = [
                    sum(cost for stack, cost in stacks.items() if name in stack[-1]) / unit
                    for name in ("Work", "Rest")
                ]
                self.assertEqual(costs, [40, 60], metric)
                self.assertEqual(self.report(trace, "--metric", metric)["samples"], 100, metric)

    def test_a_count_says_that_it_is_not_of_the_samples_taken(self):
        text = self.jitstack("report", mixed(), "--metric", "samples").out
        self.assertIn("100 samples of running threads; one taken at a tenth", " ".join(text.split()))
