"""PC sampling on simulated AMD GPUs, where a kernel of 50 us gives five samples at its first four words."""

import re
from collections import Counter, defaultdict

import pytest
from harness import execute
from simulated_amd import FOLDER, HIP_WORK, HSA_WORK, machine, starting, with_tool

WORDS = [0, 0, 4, 8, 12]


def numbers(lines, word):
    return [tuple(map(int, line.split())) for line in starting(lines, word)]


def entry_points(architecture):
    symbols = execute("readelf", "-sW", FOLDER / f"kernels-{architecture}.hsaco").stdout
    return {name: int(address, 16) for address, name in re.findall(r": (\w+) .* FUNC .* (\w+)\n", symbols)}


def places_by_kernel(lines):
    """For each dispatch and correlation id, the code object and offset of its samples."""
    places = defaultdict(list)
    for dispatch, correlation, code_object, offset in sorted(numbers(lines, "sample")):
        places[dispatch, correlation].append((code_object, offset))
    return places


@pytest.mark.parametrize(
    "architecture, offers", [("gfx90a", ["host_trap 1"]), ("gfx942", ["host_trap 1", "stochastic 256"])]
)
def test_samples_find_their_kernel_though_the_ring_wraps(tmp_path, architecture, offers):
    lines = with_tool(machine(tmp_path, architecture), "pc_sampling", HSA_WORK, "kernels", 200)
    assert starting(lines, "offer") == offers
    entries, places = entry_points(architecture), places_by_kernel(lines)
    assert {code_object for code_object, _ in places.pop((0, 0))} == {
        0
    }  # ROCr's own kernel, which loads code
    assert len(places) == 400
    assert places == {
        (dispatch, correlation): [
            (1, entries["fill" if grid == 1024 else "reverse"] + word) for word in WORDS
        ]
        for dispatch, correlation, grid in numbers(lines, "kernel")
    }


@pytest.mark.parametrize(
    "command, kernels",
    [([HSA_WORK, "threads", 20], 160), ([HSA_WORK, "restart"], 12), ([HIP_WORK, "graphs"], 13)],
)
def test_every_kernel_has_its_samples(tmp_path, command, kernels):
    lines = with_tool(machine(tmp_path, "gfx90a"), "pc_sampling", *command)
    counts = Counter(dispatch for dispatch, _, code_object, _ in numbers(lines, "sample") if code_object)
    assert counts == dict.fromkeys(range(1, kernels + 1), 5)


def test_sampling_starts_again_after_a_stop(tmp_path):
    lines = with_tool(machine(tmp_path, "gfx90a", PAUSE_AT=4), "pc_sampling", HSA_WORK, "signals")
    assert Counter(sample[0] for sample in numbers(lines, "sample") if sample[2]) == dict.fromkeys(
        range(1, 6), 5
    )


def test_a_method_that_rocr_lacks_is_explained(tmp_path):
    variables = machine(tmp_path, "gfx942", STOCHASTIC=1)
    lines = with_tool(variables, "pc_sampling", HSA_WORK, "kernels", complaint="ROCm 7 or later")
    assert len(numbers(lines, "kernel")) == 6 and not numbers(lines, "sample")
