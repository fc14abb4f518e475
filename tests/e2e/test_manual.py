"""Holds the manual to the program: it runs the commands of the README and the guides, and follows every link.

In a `console` block, each command must print the lines under it, where "..." stands for any text. After the
comment "numbers vary", only the words are compared. The commands of an `sh` block must succeed, unless the
comment is "not run". `MyService` is a running copy of the demo service, and its recordings last a second."""

import os
import re
import shutil
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

import test_states_shutdown
from harness import CORPUS, JITSTACK, ROOT, Case, needs_corpus, needs_dotnet, needs_linux

PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md"))]
GUIDES = ROOT / "docs/guides"
BLOCK = re.compile(r"^(?:<!-- ([a-z ]+) -->\n)?( *)```(\w*)\n(.*?)^\2```$", re.M | re.S)
BUILD = "dotnet build demo -o store"
SERVICE = f"Store{os.getpid()}"  # -n looks at the whole machine


def blocks(page):
    """(comment, language, text) of each block of code."""
    return [(m[1], m[3], textwrap.dedent(m[4])) for m in BLOCK.finditer(page.read_text())]


def prose(page):
    return BLOCK.sub("", page.read_text())


def words_only(text):
    return re.sub(r" +", " ", re.sub(r"\d[\d,.]*( ([num]?s|[KM]B)\b|%)?", "0", text))


def shows(output, quoted):
    """Whether the quoted lines are whole lines of the output, in this order and with gaps only at "..."."""
    lines = [
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in quoted.splitlines()
    ]
    return bool(re.match("".join(lines), output))


class Walkthrough(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "demo").symlink_to(ROOT / "demo")
        self.environment.update(
            PATH=f"{Path(JITSTACK).parent}:{os.environ['PATH']}", COLUMNS="110", BROWSER="true"
        )

    def shell(self, command, status=0):
        return self.execute(["sh", "-c", f"exec 2>&1; {command}"], status, cwd=self.folder).out

    def check_output(self, comment, text):
        for command, quoted in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
            output = self.shell(command, 134 if command.endswith(" crash") else 0)
            tidy = words_only if comment == "numbers vary" else str
            self.assertTrue(
                shows(tidy(output), tidy(quoted)), f"{command}\n{quoted}\nBut it prints:\n{output}"
            )

    def run_commands(self, text):
        for command in text.splitlines():
            if "collect -n MyService" in command:
                command = re.sub(r" --duration \w+", "", command).replace(
                    "MyService", f"{SERVICE} --duration 1s"
                )
            if command != BUILD and not re.match("(sudo )?make ", command):
                self.shell(command)


class QuotedOutput(Walkthrough):
    """What needs no .NET."""

    def test_the_output_for_the_demo_traces(self):
        found = [
            (comment, text)
            for page in PAGES
            for comment, language, text in blocks(page)
            if language == "console" and " demo/" in text
        ]
        self.assertGreater(len(found), 10)
        for comment, text in found:
            with self.subTest(text.splitlines()[0]):
                self.check_output(comment, text)

    def test_make_demo_runs_the_command_of_the_readme(self):
        command = re.search(r"^\$ (jitstack .*)", (ROOT / "README.md").read_text(), re.M)[1]
        self.assertIn(f"demo: all\n\t$(BUILD)/{command}\n", (ROOT / "Makefile").read_text())

    def test_other_output_is_noticed(self):
        self.assertTrue(shows("a\nb 1 c\nd\ne\n", "...\nb ... c\nd\n"))
        for quoted in ("b 1 c\n", "a\nd\n", "...\nb 2 c\n", "...\nb 1\n", "...\nd\n...\na\n"):
            self.assertFalse(shows("a\nb 1 c\nd\ne\n", quoted), quoted)


class Guides(Walkthrough):
    """Each page from top to bottom, in a folder of its own."""

    built = None

    def start_the_service(self):
        if not Guides.built:
            scratch = tempfile.TemporaryDirectory()
            self.addClassCleanup(scratch.cleanup)
            shutil.copytree(ROOT / "demo", Path(scratch.name, "demo"), ignore=shutil.ignore_patterns("obj"))
            self.execute([*BUILD.split(), "--disable-build-servers"], cwd=scratch.name)
            Guides.built = Path(scratch.name, "store")
        store = shutil.copytree(Guides.built, self.folder / "store")
        for ending in (".dll", ".runtimeconfig.json"):
            shutil.copy(store / f"Store{ending}", store / f"{SERVICE}{ending}")
        service = subprocess.Popen(["dotnet", store / f"{SERVICE}.dll", "busy"], env=self.environment)
        self.addCleanup(service.wait)
        self.addCleanup(service.kill)
        self.eventually(lambda: any(self.folder.glob(f"dotnet-diagnostic-{service.pid}-*")))

    def follow(self, page):
        for comment, language, text in blocks(page):
            if language == "console" and comment != "not run":
                self.check_output(comment, text)
            elif language == "sh" and comment != "not run":
                self.run_commands(text)

    @needs_linux
    @needs_dotnet
    def follow_live(self, page):
        self.start_the_service()
        self.follow(page)

    def test_readme(self):
        self.follow_live(ROOT / "README.md")

    def test_getting_started(self):
        self.follow_live(GUIDES / "getting-started.md")

    def test_high_cpu(self):
        self.follow_live(GUIDES / "high-cpu.md")

    def test_slow_or_hung(self):
        self.follow_live(GUIDES / "slow-or-hung.md")

    def test_crash(self):
        self.follow_live(GUIDES / "crash.md")

    def test_missing_names(self):
        self.follow_live(GUIDES / "missing-names.md")

    @needs_corpus
    def test_windows_shutdown(self):
        self.save(test_states_shutdown.Shutdown().shutdown(), "merged.etl")
        shutil.copy(CORPUS / "etl/kernel-shutdown.etl", self.folder / "ShutdownPerfDiagLogger.etl")
        self.follow(GUIDES / "windows-shutdown.md")

    def test_no_guide_is_forgotten(self):
        for page in set(GUIDES.iterdir()) - {GUIDES / "containers.md"}:  # test_containers runs that one
            self.assertTrue(hasattr(self, f"test_{page.stem.replace('-', '_')}"), page)


class Options(Case):
    def test_every_command_line_has_only_real_options(self):
        commands = re.findall(r"^  ([a-z-]+)  ", self.jitstack("--help").out, re.M)
        helps = {command: self.jitstack(command, "--help").out for command in commands}
        count = 0
        for page in PAGES:
            for command, rest in re.findall(r"\bjitstack ([a-z-]+) ([^`|#\n]*)", page.read_text()):
                for option in re.findall(r" (--?[a-z][a-z-]*)", " " + re.split(r"(?:^| )-- |\$\(", rest)[0]):
                    if command in helps:
                        count += 1
                        self.assertRegex(helps[command], f"\n +(-., )?{option}[ ,]", f"{page}: {command}")
        self.assertGreater(count, 100)


class Links(unittest.TestCase):
    def anchors(self, page):
        titles = re.findall(r"^#+ (.*)", prose(page), re.M)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    def links(self, page):
        """(file, anchor) of each link into the project."""
        targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
        return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]

    def test_every_link_leads_to_a_file_and_a_heading(self):
        broken = [
            f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
            for page in PAGES
            for target, anchor in self.links(page)
            if not target.exists() or (anchor and anchor not in self.anchors(target))
        ]
        self.assertEqual("\n".join(broken), "")

    def test_the_contents_list_every_page(self):
        contents = ROOT / "docs/README.md"
        self.assertEqual(
            set(ROOT.glob("docs/*/*.md")) - {target for target, _ in self.links(contents)}, set()
        )

    def test_the_pages_that_the_code_names_exist(self):
        folders = ("bench", "cli", "cmake", "demo", "include", "scripts", "src", "tests", "viewer")
        files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file()]
        named = {
            (path, name.decode())
            for path in files + PAGES
            for name in re.findall(rb"docs/[a-z/-]+\.md", path.read_bytes())
        }
        self.assertGreater(len(named), 10)
        self.assertEqual([f"{path}: {name}" for path, name in named if not (ROOT / name).exists()], [])
