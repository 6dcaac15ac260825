"""Includes point one way, as docs/architecture.md says."""

import re
from graphlib import TopologicalSorter

from harness import ROOT

SOURCES = ROOT / "src"

# Beyond base and itself, what each folder of src/ may include.
MAY_INCLUDE = {
    "base": set(),
    "trace": set(),
    "counters": set(),
    "threadtrace": set(),
    "backends": {"counters"},
    "sampler": {"backends", "counters"},
    "analysis": {"trace"},
    "formats": {"backends", "trace"},
    "reader": {"analysis", "trace"},
    "inject": {"backends", "counters", "threadtrace", "trace"},
    "cli": {"analysis", "backends", "counters", "formats", "sampler", "threadtrace", "trace"},
}


def includes():
    """Pairs of a file and one that it includes, both under src/. Generated headers lie elsewhere."""
    for path in SOURCES.rglob("*"):
        if path.suffix in (".c", ".cpp", ".h"):
            for name in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE):
                if "/" in name or (path.parent / name).exists():
                    yield str(path.relative_to(SOURCES)), name


def folder_of(name):
    return name.split("/")[0]


def test_folders_include_only_those_beneath_them():
    TopologicalSorter(MAY_INCLUDE).prepare()  # raises if the table has a cycle
    assert {path.name for path in SOURCES.iterdir() if path.is_dir()} == MAY_INCLUDE.keys()
    assert not [
        (source, name)
        for source, name in includes()
        if folder_of(name) not in {"base", folder_of(source), *MAY_INCLUDE[folder_of(source)]}
    ]


def test_the_recorder_uses_only_the_public_api():
    used = {name for source, name in includes() if source.startswith("inject/recorder/")}
    assert "trace/writer.h" in used
    assert not [name for name in used if not name.startswith(("base/", "trace/", "inject/recorder/"))]


def test_one_vendor_never_includes_another():
    vendors = ("backends/amd/", "backends/cuda/", "backends/opencl/")
    crossings = [pair for pair in includes() if all(name.startswith(vendors) for name in pair)]
    assert crossings
    assert not [(source, name) for source, name in crossings if source.split("/")[1] != name.split("/")[1]]


def test_the_program_gets_only_the_traces_writer():
    used = {
        name for source, name in includes() if folder_of(source) == "inject" and folder_of(name) == "trace"
    }
    assert used <= {
        f"trace/{name}.h" for name in ("format", "periods", "records", "recorder_settings", "writer")
    }
