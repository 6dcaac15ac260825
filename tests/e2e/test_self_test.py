"""`wavetap doctor --self-test`."""

import re

import pytest
from harness import wavetap
from simulated_amd import machine

NO_OPENCL = {"OCL_ICD_VENDORS": "/nonexistent/", "OCL_ICD_FILENAMES": ""}


def verdicts(tmp_path, variables, status):
    (scratch := tmp_path / "scratch").mkdir()
    output = wavetap("doctor", "--self-test", env=variables | {"TMPDIR": scratch}, status=status).stdout
    assert not list(scratch.glob(".wavetap*"))
    return re.findall(r"^(\w+) +(\w* ?)self-test +(.*)", output, re.M)


def test_opencl(tmp_path):
    assert ("works", "OpenCL ", "all 20 kernels and 2 of 2 copies on 1 device") in verdicts(
        tmp_path, {}, None
    )


def test_two_amd_gpus(tmp_path):
    assert verdicts(tmp_path, machine(tmp_path, "gfx942", "gfx942") | NO_OPENCL, None) == [
        ("works", "HIP ", "all 40 kernels and 4 of 4 copies on 2 devices"),
        ("works", "HIP ", "the waves of all 40 kernels match their grids"),
    ]


def test_missing_counters_are_no_fault(tmp_path):
    _, counting = verdicts(tmp_path, machine(tmp_path, "gfx90a", LD_LIBRARY_PATH="") | NO_OPENCL, None)
    assert counting[0] == "absent" and "install hsa-amd-aqlprofile" in counting[2]


def test_wrong_counts_are_found(tmp_path):
    gpu = machine(tmp_path, "gfx90a")
    wrong = tmp_path / "wrong.yaml"
    wrong.write_text(gpu["ROCPROFILER_METRICS_PATH"].read_text().replace("event: 4}", "event: 5}"))
    _, counting = verdicts(tmp_path, gpu | NO_OPENCL | {"ROCPROFILER_METRICS_PATH": wrong}, 1)
    assert counting[0] == "BROKEN" and "20 kernels do not match" in counting[2]


@pytest.mark.gpu
def test_nvidia(tmp_path):
    tracing, counting = (found for found in verdicts(tmp_path, NO_OPENCL, None) if found[1] == "CUDA ")
    assert tracing[0] == "works" and counting[0] != "BROKEN"
