"""Counts the instructions of `report --metric samples` with callgrind, against an earlier build
and against the default `report`.

Both builds must be of the same type. Unlike the time of a short run, the count is the same on a busy
machine.
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

from compare import unpack, unpack_etl
from measuring import against, print_heading, print_row, require


def count_instructions(jitstack: str, trace: Path, *options: str) -> int:
    counts = trace.with_name("callgrind.out")
    command = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={counts}"]
    report = [jitstack, "report", *options, str(trace)]
    subprocess.run([*command, *report], stdout=subprocess.DEVNULL, check=True)
    return int(re.findall(r"^summary: (\d+)", counts.read_text(), re.MULTILINE)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jitstack")
    parser.add_argument("earlier_jitstack")
    arguments = parser.parse_args()
    require("valgrind")
    print_heading("`report`", "Instructions", "Earlier", "Ratio", "Default `report`")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for trace, most in (
            (unpack("web", folder), 1.12),
            (unpack("roslyn", folder), 1.12),
            (unpack_etl("framework-x64", folder), 1.12),
            (unpack("threads-m", folder), 1.2),
        ):
            ours = count_instructions(arguments.jitstack, trace, "--metric", "samples")
            earlier = count_instructions(arguments.earlier_jitstack, trace, "--metric", "samples")
            default = count_instructions(arguments.jitstack, trace)
            print_row(
                trace.name,
                f"{ours / 1e6:,.0f} M",
                f"{earlier / 1e6:,.0f} M",
                against(ours / earlier, most),
                against(default / ours),
            )


if __name__ == "__main__":
    main()
