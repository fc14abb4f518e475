"""Finds what `make test-tools` installed, and keeps the machine's own .NET away from the tests."""

import os
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = Path(os.environ.get("JITSTACK_TOOLS") or CACHE / "jitstack-tools")
SDK = TOOLS / "dotnet/lib/dotnet"
DOTNET = SDK / "dotnet"
DOTNET_TRACE = [DOTNET, TOOLS / "dotnet/libexec/dotnet-diagnostics/dotnet-trace.dll"]
RUNTIMES = TOOLS / "runtimes"
NODE_MODULES = Path(os.environ.get("JITSTACK_NODE_MODULES") or TOOLS / "node/node_modules")


def find_runtime(version):
    """The folder of the dotnet program that has a runtime such as 8 or "3.1", or None."""
    roots = [SDK, *sorted(RUNTIMES.glob("*/lib/dotnet"))]
    return next((root for root in roots if any(root.glob(f"shared/Microsoft.NETCore.App/{version}.*"))), None)


def prepare_environment():
    for name in list(os.environ):
        if name.startswith(("DOTNET_", "COMPlus_", "CORECLR_")) or name in (
            "_NT_SYMBOL_PATH",
            "DEBUGINFOD_URLS",
        ):
            del os.environ[name]
    os.environ.update(
        DOTNET_ROOT=str(SDK),
        DOTNET_NOLOGO="1",
        DOTNET_CLI_TELEMETRY_OPTOUT="1",
        DOTNET_SYSTEM_GLOBALIZATION_INVARIANT="1",
        JITSTACK_DOTNET_ROOT=os.devnull,  # or jitstack names frames from whichever runtimes are installed
        PATH=f"{SDK}:{TOOLS / 'judge'}:{os.environ['PATH']}:{TOOLS / 'powershell/bin'}",
    )
