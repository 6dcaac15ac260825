"""The v2 library and the examples."""

import re
import shlex

import pytest
from harness import BUILD, PROGRAMS, execute, wavetap

pytestmark = pytest.mark.usefixtures("perf_events")
EXAMPLES = BUILD / "examples"
AS_GPU = {"WAVETAP_CPU_AS_GPU": 1}


@pytest.mark.parametrize(
    ("program", "output"), [("v2_sessions", ""), ("v2_and_sdk", "the SDK's tool saw them too\n")]
)
def test_v2_sessions_alone_and_under_the_recorder(record, program, output):
    result = execute(PROGRAMS / program, env=AS_GPU)
    assert (result.stdout, result.stderr) == (output, "")
    trace = record(PROGRAMS / program, env=AS_GPU)
    assert trace.result.stdout == output and trace.calls("kernels") == {"touch": 11, "tick": 5}


def test_list_counters():
    assert re.search(
        r"task_clock DIMENSION_INSTANCE\[\d+\]: Nano", execute(EXAMPLES / "list_counters").stdout
    )


def test_derive_counter():
    assert execute(EXAMPLES / "derive_counter", "reduce(page_faults, max)").stdout.endswith(
        "instances 1, passes 1\n"
    )
    assert "did you mean page_faults?" in execute(EXAMPLES / "derive_counter", "page_fault", status=1).stderr


def test_count_kernels():
    exports = wavetap("env", EXAMPLES / "libcount_kernels.so").stdout
    program = shlex.join([str(PROGRAMS / "counted_work"), "rounds", "1"])
    output = execute("sh", "-c", exports + program, env={"COUNTER": "page_faults"}).stderr
    faults = dict(re.findall(r"dispatch (\d+): page_faults (\d+)", output))
    assert sorted(faults) == ["1", "2", "3", "4"] and 1000 <= int(faults["2"]) < 1060


def test_poll_device():
    totals = [int(line.split()[1]) for line in execute(EXAMPLES / "poll_device").stdout.splitlines()]
    assert len(totals) == 3 and all(total > 8e6 * polls for polls, total in enumerate(totals, 1))
