"""Checks that an installed jitstack records. `case` is a harness.Case."""

from harness import samples_with
from recording import build_program, dotnet


def assert_records(case, *installed):
    command = [dotnet("10"), build_program("Subject", case.folder), "late 300"]
    trace = case.folder / "installed.nettrace"
    for jitstack in installed:
        case.execute([jitstack, "collect", "--force", "-o", trace, "--", *command])
        case.assertGreater(samples_with(case.folded(trace), "Subject.Late"), 0)
