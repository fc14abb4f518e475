"""Compiles a benchmark's workload with the SDK in DOTNET_ROOT."""

import json
import os
import subprocess
from pathlib import Path


def compile_program(text: str, program: Path, framework: str = "Microsoft.NETCore.App") -> Path:
    root, source = Path(os.environ["DOTNET_ROOT"]), program.with_suffix(".cs")
    source.write_text(text)
    packs = sorted({"Microsoft.NETCore.App", framework})
    references = [f"-r:{path}" for pack in packs for path in root.glob(f"packs/{pack}.Ref/*/ref/*/*.dll")]
    compiler = next(root.glob("sdk/*/Roslyn/bincore/csc.dll"))
    options = ["-nologo", "-optimize", "-debug:portable", f"-out:{program}"]
    subprocess.run(["dotnet", compiler, *options, *references, source], check=True)
    program.with_suffix(".runtimeconfig.json").write_text(
        json.dumps({"runtimeOptions": {"framework": {"name": framework, "version": "10.0.0"}}})
    )
    return program
