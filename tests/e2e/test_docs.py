"""The manual: its commands work as shown, what the tutorial quotes is true, and its links hold."""

import functools
import os
import re
import shutil
import subprocess
import sys
import time

import pytest
from harness import BUILD, PROGRAMS, ROOT, execute, shared, wavetap

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=[page.stem for page in PAGES])

FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(
    r"(\w+=\S+ )*(wavetap|rocprofv3|make|python3?|mpirun|srun|source|cc|pip|\(eval|[\w./]+/[\w./-]+)( |$)"
)

# Of these, only the options and the paths are checked.
NOT_RUN = {
    "is a pattern": r"\[-|\[options\]|\.\.\.|\b(PID|URL|TRACE|PROGRAM)\b",
    "needs a GPU": r"--att|--self-test",
    "needs a GPU's counters": r"counters (dram|l2_)|(--pmc|--sample-counters) (?!task_clock|page_faults|--)",
    "needs PyTorch or Slurm": r"torchrun|wavetap\.torch|tutorial/train\.py|srun",
    "builds or installs": r"^(make|cc|pip|scripts/|\.ci/)",
    "takes long": r"bench/|clpeak|pytest",
    "runs until it is stopped": r"wavetap (top|serve)",
}

# What the pages call the user's programs, and its traces.
PROGRAM_NAMES = ["app", "benchmark", "built_by_gcc", "openmp_program", "program", "solver", "train"]
TRACE_NAMES = ["after", "app", "baseline", "before", "job", "train"]
SMALL_PROGRAM = f"exec {PROGRAMS / 'slow_patterns'} sound 1"
TRAINING = f"""
import ctypes, os, time
roctx = ctypes.CDLL("{BUILD}/lib/librocprofiler-sdk-roctx.so.1")
while "IN_BACKGROUND" in os.environ:
    roctx.roctxMarkA(b"step")
    time.sleep(0.01)
os.system("{SMALL_PROGRAM}")
"""


def commands(page):
    """Each command in a block of code, with the lines that are quoted under it after a `$`."""
    text = FENCE.sub(
        lambda block: re.sub(r"(?m)^", "    ", block[2]) + "\n." if block[1] in ("", "sh", "console") else "",
        page.read_text(),
    )
    found, quoted = [], None
    for line in text.replace("\\\n", " ").splitlines():
        if line.startswith("    $ "):
            quoted = []
            found.append((line[6:], quoted))
        elif line.strip() and not line.startswith("    "):
            quoted = None
        elif quoted is not None:
            quoted.append(line[4:])
        elif line.startswith("    ") and COMMAND.match(line[4:]):
            found.append((line[4:], []))
    return [(re.sub(r"\s+# .*", "", command), quoted) for command, quoted in found]


def is_run(command):
    return not any(re.search(pattern, command) for pattern in NOT_RUN.values())


@pytest.fixture(scope="module")
def users_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    for name in PROGRAM_NAMES:
        (folder / name).write_text(f"#!/bin/sh\n{SMALL_PROGRAM}\n")
        (folder / name).chmod(0o755)
    (folder / "train.py").write_text(TRAINING)
    (folder / "counters.yaml").write_text("jobs:\n- pmc: [task_clock]\n")
    (folder / "build").symlink_to(BUILD)
    (folder / "examples").symlink_to(ROOT / "examples")
    wavetap("run", "-o", "recorded", "-f", "csv", "json", "rocpd", "-d", "results", "--", "./app", cwd=folder)
    trace = (folder / "results/recorded.wavetap").rename(folder / "recorded.wavetap")
    for name in TRACE_NAMES:
        shutil.copytree(trace, folder / f"{name}.wavetap")
    shutil.copytree(ROOT / "examples/tutorial/recorded", folder, dirs_exist_ok=True)
    (folder / "results/recorded_results.db").rename(folder / "28_results.db")
    (folder / "results/recorded_results.json").rename(folder / "results.json")
    execute("gzip", folder / "results.json")
    return folder


class Terminal:
    def __init__(self, folder):
        self.folder, self.job = folder, None
        self.env = {
            "PATH": f"{BUILD / 'bin'}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT / "python"),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
        }

    def start_job(self, command):
        self.end_job()
        earlier = set(self.folder.glob("*.wavetap/*.log"))
        variables = {**os.environ, **self.env, "IN_BACKGROUND": "1"}
        self.job = subprocess.Popen(["bash", "-c", f"exec {command}"], cwd=self.folder, env=variables)
        # A person types the next command later than this: the launcher and the program each have a log.
        while len(set(self.folder.glob("*.wavetap/*.log")) - earlier) < 2:
            assert self.job.poll() is None, command
            time.sleep(0.02)

    def end_job(self):
        if self.job:
            self.job.terminate()
            self.job.wait()

    def enter(self, command):
        if command.endswith("&"):
            self.start_job(command[:-1])
            return ""
        command = command.replace("$!", str(self.job and self.job.pid))
        result = execute("bash", "-eo", "pipefail", "-c", command, cwd=self.folder, env=self.env, status=None)
        assert result.returncode in ((0, 3) if "--fail-above" in command else (0,)), (command, result.stderr)
        return result.stdout + result.stderr


@pytest.fixture
def terminal(users_files, tmp_path):
    terminal = Terminal(shutil.copytree(users_files, tmp_path / "home", symlinks=True))
    yield terminal
    terminal.end_job()


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.stem)
def test_the_commands_run(page, terminal):
    for command, _ in commands(page):
        if "decode trace" in command:
            (terminal.folder / "trace").symlink_to(shared("data/thread-trace/gfx950-torch"))
        if is_run(command):
            terminal.enter(command)


def test_the_tutorial_quotes_what_its_recordings_give(terminal):
    quotes = [(command, quoted) for command, quoted in commands(ROOT / "docs/tutorial.md") if quoted]
    assert len(quotes) >= 3
    for command, quoted in quotes:
        said = terminal.enter(re.sub(r"run -o (\w+) .*", r"report \1.wavetap --brief", command))
        for passage in "\n".join(quoted).split("\n...\n"):
            assert passage.removeprefix("...\n").strip() in said


@functools.cache
def options_of(verb):
    text = wavetap(verb, "--help").stdout
    text += wavetap(verb, "--help-all").stdout if "--help-all" in text else ""
    return set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", text))


@each_page
def test_every_option_and_path_exists(page):
    """Also in the commands that are not run, and in those inside sentences and tables."""
    inline = re.findall(r"`((?:wavetap \w|(?:bench|examples|scripts|src|tests)/)[^`\n]*)`", page.read_text())
    for command in [command for command, _ in commands(page)] + inline:
        for verb, words in re.findall(r"(?<!\.)\bwavetap ([a-z]+)(.*?)(?: -- |[|;)]|$)", command):
            assert set(re.findall(r"(?<=[ \[])--?[a-zA-Z][\w-]*", words)) <= options_of(verb), command
        for path in re.findall(
            r"(?<![\w/])(?:bench|examples|scripts|src|tests)/[\w./-]*(?![\w./*{-])", command
        ):
            assert re.search("[A-Z]{3}", path) or (ROOT / path).exists(), command


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    parts = (target.partition("#") for target in targets if "://" not in target)
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


@each_page
def test_the_links_hold(page):
    for path, anchor in links(page):
        assert path.exists(), path
        assert not anchor or anchor in anchors(path), path
