"""Runs jitstack and its peer in turn on traces of the corpus."""

import argparse
import lzma
import shutil
import tempfile
import zipfile
from pathlib import Path

from measuring import (
    Command,
    Cost,
    against,
    measure,
    median_cost,
    median_of,
    print_heading,
    print_row,
    require,
)

CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus"
RUNS, PEER_RUNS, PEER_SECONDS = 4, 15, 40
# Of CPU time and memory. Small files have none, because their times vary too much; see instructions.py.
REPORT_TARGETS = {"threads-m": (1 / 100, 1 / 15), "web": (None, None), "roslyn": (None, None)}


def unpack(name: str, folder: Path) -> Path:
    trace = folder / f"{name}.nettrace"
    with lzma.open(CORPUS / "bench" / f"{trace.name}.xz") as packed, trace.open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    return trace


def unpack_etl(name: str, folder: Path) -> Path:
    with zipfile.ZipFile(CORPUS / "etl" / f"{name}.etl.zip") as archive:
        return Path(
            archive.extract(next(each for each in archive.namelist() if each.endswith(".etl")), folder)
        )


def compare(
    label: str, our: Command, their: Command, folder: Path, cpu: float | None, memory: float | None = None
) -> None:
    our_costs = [measure(our, folder) for _ in range(RUNS)]
    peer_costs: list[Cost] = []
    # In turn, so that a change in the machine's speed meets both.
    while len(peer_costs) < PEER_RUNS and sum(cost.wall_seconds for cost in peer_costs) < PEER_SECONDS:
        peer_costs.append(measure(their, folder, with_memory=not peer_costs))
        our_costs += [measure(our, folder, with_memory=False) for _ in range(RUNS)]
    ours, peer = median_of(our_costs), median_of(peer_costs)
    print_row(
        label,
        ours,
        peer,
        against(ours.cpu_seconds / peer.cpu_seconds, cpu),
        against(ours.wall_seconds / peer.wall_seconds),
        against(ours.megabytes / peer.megabytes, memory),
    )


def run(jitstack: str, folder: Path) -> None:
    print_heading("Work", "jitstack", "Peer", "CPU time", "Wall time", "Memory")
    traces = {name: unpack(name, folder) for name in REPORT_TARGETS}
    for name, trace in traces.items():
        words: Command = ["report", trace, "topN"]
        label = f"`report` {name} ({trace.stat().st_size / 1e6:.0f} MB)"
        compare(label, [jitstack, *words], ["dotnet-trace", *words], folder, *REPORT_TARGETS[name])
        if name != "threads-m":  # the peer names no frame from a DLL
            compare(
                "With `--no-symbols`",
                [jitstack, *words, "--no-symbols"],
                ["dotnet-trace", *words],
                folder,
                None,
            )
    for name, trace in traces.items():
        words = ["convert", trace, "--format", "speedscope", "-o", folder / "out.speedscope.json"]
        compare(f"`convert` {name}", [jitstack, *words], ["dotnet-trace", *words], folder, 1 / 30)

    etl = unpack_etl("framework-x64", folder)
    words = ["report", etl, "topN"]  # samples alone, as the judge counts them
    compare("`report` framework-x64.etl", [jitstack, *words], ["judge", etl], folder, None)

    cost = median_cost([jitstack, "report", unpack("web-tasks-s", folder)], RUNS, folder)
    print_row("`report` web-tasks-s", cost, "not run", "", "", against(cost.megabytes, 50, " MB"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jitstack")
    arguments = parser.parse_args()
    require("dotnet-trace", "judge", "time")
    with tempfile.TemporaryDirectory() as scratch:
        run(arguments.jitstack, Path(scratch))


if __name__ == "__main__":
    main()
