"""Machines with simulated AMD GPUs, on which AMD's own ROCr and HIP run."""

import os
import sys

import pytest
from harness import PROGRAMS, ROOT, WAVETAP, execute

FOLDER = PROGRAMS / "amd"
HSA_WORK = FOLDER / "hsa_work"
HIP_WORK = FOLDER / "hip_work"
FAULT_STATUS = 70
FIRST_GPU_ID = 4242


def machine(folder, *architectures, **variables):
    """The variables that give a program these GPUs. Skips the test where the runtimes are absent.

    WAVETAP_TEST_AQLPROFILE may name a folder with AMD's own aqlprofile, to use in place of the stand-in.
    """
    if not HSA_WORK.exists():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("needs ROCr and HIP, which scripts/install-test-rocm gets with micromamba")
    topology = folder / "-".join(["topology", *architectures]).replace("/", "_")
    execute(sys.executable, "-S", ROOT / "tests/programs/amd/topology.py", topology, *architectures)
    return {
        "WAVETAP_KFD_TOPOLOGY": topology,
        "LD_PRELOAD": FOLDER / "libsimulated_kfd.so",
        "HSA_TOOLS_LIB": FOLDER / "libsimulated_kfd.so",
        "ROCM_PATH": ROOT / ".deps/rocm",
        "ROCPROFILER_METRICS_PATH": ROOT / "tests/programs/amd/counter_defs.yaml",
        "LD_LIBRARY_PATH": os.environ.get("WAVETAP_TEST_AQLPROFILE", FOLDER / "aqlprofile"),
        **variables,
    }


def with_tool(variables, name, *command, complaint=None, **options):
    """Runs a program under one of the folder's SDK tools alone, and gives the lines that it printed."""
    script = f'eval "$({WAVETAP} env)" && exec "$@"'
    variables = variables | {"ROCP_TOOL_LIBRARIES": FOLDER / f"libamd_{name}_tool.so"}
    result = execute("sh", "-c", script, "sh", *command, env=variables, **options)
    assert complaint in result.stderr if complaint else not result.stderr, result.stderr
    return result.stdout.splitlines()


def starting(lines, word):
    """What follows `word` in each line that starts with it."""
    return [line.removeprefix(word).strip() for line in lines if line.startswith(word)]
