"""PyTorch on a real GPU: its kernels, its own profiler, NCCL and torchrun."""

import importlib.util
import sys

import pytest
from harness import ROOT, torchrun

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch"),
]

SELF_PROFILING = """
import sys, torch
if sys.argv[1] == "after CUDA":
    torch.cuda.init()
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
    x = torch.empty(8, device="cuda")
    for _ in range(10):
        x.cos_()
    torch.cuda.synchronize()
print(sum("cos_kernel" in event.name for event in profiler.events()))
"""
COLLECTIVES = """
import sys, torch, torch.distributed as distributed
distributed.init_process_group(sys.argv[1])
x = torch.ones(1024, device="cuda")
for _ in range(5):
    with torch.cuda.nvtx.range("step"):
        distributed.all_reduce(x.cos_())
torch.cuda.synchronize()
distributed.destroy_process_group()
"""


def cosines(trace):
    return sum(calls for name, calls in trace.calls("kernels").items() if "cos_kernel" in name)


def test_pytorch_kernels_fall_in_their_steps(record):
    report = record(sys.executable, ROOT / "bench/cuda/torch_train.py", 5).report()
    (step,) = (row for row in report["ranges"] if row["name"] == "step")
    kernels = sum(row["calls"] for row in report["kernels"])
    assert report["complete"]
    assert step["calls"] == 15
    assert 15 * 200 < step["kernels"] <= kernels < step["kernels"] + 100  # making the model takes some


def test_torch_profiler_gets_the_gpu_when_only_markers_are_traced(record):
    program = [sys.executable, ROOT / "bench/cuda/torch_train.py", 5, "kineto"]
    trace = record(*program, options=["--marker-trace"])
    assert int(trace.result.stdout.split("peer_bytes=")[1]) > 1_000_000
    assert trace.calls("ranges")["step"] == 15


@pytest.mark.parametrize("order", ["before CUDA", "after CUDA"])
def test_torch_profiler_warns_that_wavetap_has_the_gpu(record, order):
    trace = record(sys.executable, "-c", SELF_PROFILING, order)
    assert "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS" in trace.result.stderr
    assert (trace.result.stdout, cosines(trace)) == ("0\n", 10)


def test_nccl_calls_are_traced(record):
    trace = record(*torchrun(1), sys.executable, "-c", COLLECTIVES, "nccl", options=["--rccl-trace"])
    assert [row["Function"] for row in trace.rows("rccl_api_trace")].count("ncclAllReduce") == 5
    assert cosines(trace) == 5 and trace.report()["complete"]


def test_two_ranks_share_a_gpu(record):
    trace = record(*torchrun(2), sys.executable, "-c", COLLECTIVES, "gloo")
    assert "Ranks:   2 on 1 host" in trace.result.stderr
    assert (cosines(trace), trace.calls("ranges")["step"]) == (10, 10)
