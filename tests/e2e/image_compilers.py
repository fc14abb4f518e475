"""Compiles C# with a portable, an embedded or a Windows PDB. `case` is a harness.Case."""

import json
import os
import shutil
import unittest
from pathlib import Path

from image_harness import dotnet_root, runtime_files
from wine import WINE, ZIP, windows_path, wine_environment, wine_running

needs_windows_sdk = unittest.skipUnless(
    "JITSTACK_WINDOWS_DOTNET" in os.environ and ZIP.is_file() and shutil.which("wine"),
    "needs Wine, JITSTACK_WINDOWS_ZIP and JITSTACK_WINDOWS_DOTNET",
)


def run_windows_compiler(case, words):
    sdk = Path(os.environ["JITSTACK_WINDOWS_DOTNET"])
    compiler = next(sdk.glob("sdk/*/Roslyn/bincore/csc.dll"))
    case.enterContext(wine_running())
    command = [*WINE, sdk / "dotnet.exe", windows_path(compiler), *words]
    return case.execute(command, status=(0, 1), env=wine_environment())


def compile_csharp(case, sources, *flags, debug="portable", major=10, name=None, on_windows=False):
    """Builds a program for a runtime in the test's folder and gives its path, with any PDB beside it.

    `debug` is "portable", "embedded" or "full". The last gives a Windows PDB, and like `on_windows` it runs
    the compiler under Wine. A flag is a string, or a pair such as ("-embed:", path).
    """
    on_windows = on_windows or debug == "full"
    spell = windows_path if on_windows else str
    program = case.folder / f"{name or Path(sources[0]).stem}.dll"
    library = next(dotnet_root(major).glob(f"shared/Microsoft.NETCore.App/{major}.*"))
    references = [("-r:", path) for path in library.glob("System.*.dll") if ".Native" not in path.name]
    options = [("-out:", program), *references, *flags, *(("", source) for source in sources)]
    response = program.with_suffix(".rsp")
    response.write_text(
        "\n".join(o if isinstance(o, str) else f'{o[0]}"{spell(o[1])}"' for o in options), "utf-8"
    )
    words = ["-nologo", "-nostdlib", f"-debug:{debug}", f"@{spell(response)}"]
    if on_windows:
        done = run_windows_compiler(case, words)
    else:
        done = case.execute([dotnet_root(10) / "dotnet", runtime_files(10)["csc.dll"], *words], status=(0, 1))
    case.assertEqual(done.returncode, 0, done.out + done.err)
    framework = {"name": "Microsoft.NETCore.App", "version": library.name}
    program.with_suffix(".runtimeconfig.json").write_text(
        json.dumps({"runtimeOptions": {"framework": framework}})
    )
    return program


def run_csharp(case, program, *words, major=10, **settings):
    """Runs a program for this runtime or an older one, and gives its lines of tab-separated fields."""
    root = dotnet_root(major)
    version = next(root.glob(f"shared/Microsoft.NETCore.App/{major}.*")).name
    environment = {**case.environment, "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", **settings}
    out = case.execute([root / "dotnet", "--fx-version", version, program, *words], env=environment).out
    return [line.split("\t") for line in out.splitlines()]
