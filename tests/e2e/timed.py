"""Timed.cs, which measures its own parts, and the same parts in a profile."""

import json
import re
from collections import Counter
from dataclasses import dataclass

from recording import Recording, build_program, dotnet

# The method under which each part runs. `Leaf` is called by `CallLeaf`, and `Bottom` by `Recurse`.
METHODS = {
    "leaf": "CallLeaf|Leaf",
    "loop": "TightLoop",
    "compress": "Compress",
    "recursion": "Recurse|Bottom",
    "naps": "Nap",
    "sleepers": "Sleeper",
}


@dataclass
class Truth:
    """All times are in nanoseconds."""

    cpu: dict  # by part
    naps_wall: int
    wall: int
    rounds: int

    @classmethod
    def parse(cls, line):
        return cls(**json.loads(line))

    @property
    def shares(self):
        return shares(self.cpu)


def shares(weights):
    """In percent of all the parts."""
    total = sum(weights[part] for part in METHODS)
    return {part: 100 * weights[part] / total for part in METHODS}


def part_of(frames):
    """None for a stack that is in no part."""
    text = ";".join(frames)
    return next((part for part, names in METHODS.items() if re.search(rf"\bTimed\.({names})\b", text)), None)


def by_part(stacks):
    """Sums what `parse_folded` gives."""
    weights = Counter()
    for frames, weight in stacks.items():
        weights[part_of(frames)] += weight
    return weights


class TimedRecording(Recording):
    """`self.program` is Timed.cs. To launch it, give it the seconds of CPU time to use."""

    @classmethod
    def build(cls, folder):
        return build_program("Timed", folder)

    def start(self, version="10", wrapper=(), **variables):
        target = self.spawn([*wrapper, dotnet(version), self.program], env={**self.environment, **variables})
        self.assertEqual(target.stdout.readline(), "ready\n")
        return target

    def work(self, target, cpu_seconds):
        return Truth.parse(self.tell(target, str(cpu_seconds)))
