"""Against a real runtime that the test starts and kills."""

import subprocess

from harness import ROOT, Case, needs_dotnet
from tools import DOTNET


@needs_dotnet
class RealPerfMap(Case):
    def test_a_perf_map_gives_the_names_that_events_give(self):
        program = self.compile(ROOT / "tests/fixtures/Orders.cs")
        names = []
        for providers in ("", ",Microsoft-Windows-DotNETRuntime:0x18:5"):
            trace = self.folder / f"run{len(names)}.nettrace"
            settings = {
                "DOTNET_EnableEventPipe": "1",
                "DOTNET_EventPipeOutputStreaming": "1",
                "DOTNET_EventPipeOutputPath": str(trace),
                "DOTNET_EventPipeConfig": "Microsoft-DotNETCore-SampleProfiler:0:5" + providers,
                "DOTNET_PerfMapEnabled": "3",
                "DOTNET_PerfMapJitDumpPath": str(self.folder),
            }
            with subprocess.Popen([DOTNET, program], env={**self.environment, **settings}) as target:
                try:
                    self.eventually(
                        lambda trace=trace: (
                            trace.exists()
                            and trace.stat().st_size > 1000
                            and self.info(trace)["samples"] > 500
                        )
                    )
                finally:
                    target.kill()
            perf_map = [] if providers else ["--perf-map", self.folder / f"perf-{target.pid}.map"]
            names.append(
                {
                    m["name"]
                    for m in self.report(trace, *perf_map)["methods"]
                    if m["name"].startswith("Orders!")
                }
            )
        self.assertIn(
            "Orders!Shop.Orders.ApplyDiscounts(class System.Collections.Generic.List`1<int64>)",
            names[0] & names[1],
        )
