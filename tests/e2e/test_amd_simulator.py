"""The simulated driver by itself: AMD's runtimes run on it, and it refuses what hardware would."""

import pytest
from harness import execute
from simulated_amd import FAULT_STATUS, HIP_WORK, HSA_WORK, machine


def test_rocr_finds_both_gpus(tmp_path):
    result = execute(HSA_WORK, "every_gpu", env=machine(tmp_path, "gfx90a", "gfx942"))
    assert result.stdout.split() == ["4242", "4243"]


@pytest.mark.parametrize("scenario", ["signals", "copies", "cooperative", "restart", "fenced_commands"])
def test_rocr_programs_pass_their_own_checks(tmp_path, scenario):
    assert execute(HSA_WORK, scenario, env=machine(tmp_path, "gfx90a")).stderr == ""


def test_hip_times_a_kernel(tmp_path):
    result = execute(HIP_WORK, "timed", env=machine(tmp_path, "gfx942", SIMULATED_KERNEL_US=2000))
    assert int(result.stdout) >= 1_900_000


@pytest.mark.parametrize(
    "mistake, complaint",
    [
        ("unmapped_arguments", "is not mapped on GPU 0"),
        ("other_gpus_memory", "is not mapped on GPU 0"),
        ("unexecutable_commands", "is not executable"),
        ("unfenced_commands", "lacks its barrier bit"),
    ],
)
def test_mistakes_fault(tmp_path, mistake, complaint):
    result = execute(HSA_WORK, mistake, env=machine(tmp_path, "gfx90a", "gfx90a"), status=FAULT_STATUS)
    assert complaint in result.stderr
