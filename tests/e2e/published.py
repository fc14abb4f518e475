"""Publishes Shipped.cs in each form in which .NET programs ship, once, into the tools cache.

`python3 published.py [FORM...]` publishes ahead of the tests, and prints the programs' paths.
"""

import contextlib
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path
from typing import NamedTuple

from tools import DOTNET, SDK, TOOLS, prepare_environment

SOURCE = Path(__file__).with_name("Shipped.cs")
HOT_LINE = next(n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if "// the hot line" in line)
PACKAGES = Path(os.environ.get("NUGET_PACKAGES") or Path.home() / ".nuget/packages")

PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net10.0</TargetFramework>
    <RuntimeIdentifier>linux-x64</RuntimeIdentifier>
    <InvariantGlobalization>true</InvariantGlobalization>
    <NuGetAudit>false</NuGetAudit>
    <RunAnalyzers>false</RunAnalyzers>
    <PublishReadyToRunCrossgen2ExtraArgs>--map</PublishReadyToRunCrossgen2ExtraArgs>
  </PropertyGroup>
</Project>
"""

DOWNLOAD = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup><TargetFramework>net10.0</TargetFramework><NuGetAudit>false</NuGetAudit></PropertyGroup>
  <ItemGroup><PackageDownload Include="{name}" Version="[{version}]" /></ItemGroup>
</Project>
"""

# The composite is trimmed, which leaves a twentieth of the framework to compile.
FORMS = {
    "framework-dependent": [],
    "self-contained": ["SelfContained"],
    "single-file": ["SelfContained", "PublishSingleFile"],
    "compressed": ["SelfContained", "PublishSingleFile", "EnableCompressionInSingleFile"],
    "readytorun": ["PublishReadyToRun"],
    "trimmed": ["SelfContained", "PublishTrimmed"],
    "composite": ["SelfContained", "PublishTrimmed", "PublishReadyToRun", "PublishReadyToRunComposite"],
    "nativeaot": ["PublishAot"],
    "nativeaot-eventpipe": ["PublishAot", "EventSourceSupport"],  # this one has a diagnostics socket
}

needs_publishing = unittest.skipUnless(
    DOTNET.exists() and shutil.which("clang"), "no .NET SDK or no clang; run make test-tools"
)


class Published(NamedTuple):
    """Every test shares these files: copy what you change."""

    folder: Path  # what `dotnet publish` wrote
    program: Path
    maps: Path  # a folder with Crossgen2's map file for each image that it compiled


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def dotnet(*words):
    done = subprocess.run(
        [DOTNET, *words, "--disable-build-servers"],
        env={**os.environ, "NUGET_PACKAGES": str(PACKAGES), "DOTNET_TieredPGO": "0"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode and (missing := re.search(r"error NU1(301|10[0-3]).*", done.stdout)):
        raise unittest.SkipTest(f"NuGet cannot supply a package: {missing[0]}")
    if done.returncode:
        raise RuntimeError(f"dotnet {words[0]} failed:\n{done.stdout}{done.stderr}")


@contextlib.contextmanager
def locked(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def package(name, version="10.0.0"):
    """The folder of a NuGet package, such as Microsoft.NETCore.App.Runtime.linux-arm64."""
    folder = PACKAGES / name.lower() / version
    if not (folder / ".nupkg.metadata").exists():  # NuGet writes this last
        project = TOOLS / "published/download/Download.csproj"
        with locked(project.parent):
            project.write_text(DOWNLOAD.format(name=name, version=version))
            dotnet("restore", project)
    return folder


def build(form, project, result):
    """The forms share one project folder, so that they share the work of the C# compiler and the trimmer."""
    project.mkdir(exist_ok=True)
    for name, text in (("Shipped.csproj", PROJECT), (SOURCE.name, SOURCE.read_text())):
        if not (project / name).exists():
            (project / name).write_text(text)
    for stale in project.glob("obj/Release/*/*/R2R"):
        shutil.rmtree(stale)
    partial = result.with_name("partial")
    shutil.rmtree(partial, ignore_errors=True)
    dotnet("publish", project, "-o", partial / "publish", *(f"-p:{name}=true" for name in FORMS[form]))
    (partial / "maps").mkdir()
    for path in project.glob("obj/Release/*/*/R2R/*.map"):
        shutil.copy(path, partial / "maps")
    partial.rename(result)


def publish(form):
    sdks = sorted(path.name for path in SDK.glob("sdk/*"))
    home = TOOLS / "published" / digest(SOURCE.read_text(), PROJECT, sdks)
    result = home / f"{form}-{digest(FORMS[form])}"
    if not result.exists():
        with locked(home):
            if not result.exists():
                build(form, home / "project", result)
    return Published(result / "publish", result / "publish/Shipped", result / "maps")


if __name__ == "__main__":
    prepare_environment()
    for asked in sys.argv[1:] or FORMS:
        print(publish(asked).program, flush=True)
