"""The CUDA back end on a real GPU."""

import signal
from collections import Counter

import pytest
from cuda_expectations import ADD_ONE, MIXED_KERNELS, check_mixed
from harness import BUILD, PROGRAMS, ROCPROFV3, execute, read_csv

pytestmark = pytest.mark.gpu
CASES = PROGRAMS / "cuda_cases"


@pytest.mark.parametrize("program", ["cuda_cases", "cuda_cases_per_thread"])
def test_records_every_kind_of_work(record, program):
    trace = record(PROGRAMS / program, "mixed")
    assert trace.result.stdout == "3\n"
    check_mixed(trace)
    assert {row["name"]: row["kernels"] for row in trace.report()["ranges"]} == {"outer": 3, "inner": 3}


def test_work_lies_between_its_launch_and_the_wait(record):
    trace = record(CASES, "mixed")
    calls = trace.rows("cuda_api_trace")
    starts = {row["Correlation_Id"]: int(row["Start_Timestamp"]) for row in calls}
    waited = max(int(row["End_Timestamp"]) for row in calls)
    for kernel in trace.rows("kernel_trace"):
        assert starts[kernel["Correlation_Id"]] < int(kernel["Start_Timestamp"]) + 20_000
        assert int(kernel["End_Timestamp"]) < waited + 20_000


def test_traces_other_calls_only_when_asked(record):
    assert {row["role"] for row in record(CASES, "mixed").report()["calls"]} == {"submits", "waits"}
    trace = record(CASES, "mixed", options=["--cuda-trace"])
    calls = trace.calls("calls")
    assert (calls["cudaLaunchKernel"], calls["cuLaunchKernel"], calls["cudaMalloc"]) == (7, 7, 2)
    check_mixed(trace)


@pytest.mark.parametrize(
    ("case", "count", "kernels"),
    [
        ("threads", 20_000, {"tick": 80_000}),
        ("graph_storm", 200_000, {"tick": 200_000}),
        ("unwaited", 100, {"spin": 100}),
        ("forking", 10, {"tick": 30}),
        ("pausing", 10, {"spin": 2, "tick": 23}),
        ("resetting", 10, {"tick": 20}),
        ("passing_threads", 2000, {"tick": 2000}),
        ("reloading", 90, {f"reloaded{i}": 30 for i in range(3)}),
    ],
)
def test_counts_are_exact(record, case, count, kernels):
    trace = record(CASES, case, count)
    assert trace.calls("kernels") == kernels
    assert trace.report()["complete"]
    assert all(row["Correlation_Id"] != "0" for row in trace.rows("kernel_trace"))


@pytest.mark.parametrize("paused", [0, 1])
def test_a_graphs_kernels_know_the_ranges_of_their_capture(record, paused):
    report = record(CASES, "captured", paused).report()
    kernels = {row["name"]: row["kernels"] for row in report["ranges"]}
    assert kernels == {"step": 6, "model": 6, "first": 2, "second": 4}
    assert (report["complete"], report["notes"]) == (True, [])


def test_starting_and_stopping_wait_for_no_kernel(record):
    trace = record(CASES, "awaiting", options=["--selected-regions"])
    assert trace.calls("kernels") == {"bump": 1, "await_bump": 1}


@pytest.mark.parametrize(
    "options", ["", "--selected-regions", "--kernel-trace --cuda-trace", "--selected-regions --cuda-trace"]
)
def test_starting_and_stopping_disturb_no_thread(record, options):
    threads, pauses = 4, 3
    trace = record(CASES, "interrupted", pauses, options=options.split())
    assert trace.result.stdout.split() == ["0"] * threads
    assert trace.report()["complete"], trace.result.stderr
    kernels = Counter(row["Thread_Id"] for row in trace.rows("kernel_trace"))
    calls = trace.rows("cuda_api_trace")
    waits = Counter(row["Thread_Id"] for row in calls if row["Function"] == "cuStreamSynchronize")
    assert len(waits) == threads
    for thread in kernels | waits:  # a start or a stop may come between a kernel and its wait
        assert abs(kernels[thread] - waits[thread]) <= 2 * pauses, (kernels, waits)


@pytest.mark.parametrize("count", [100, 10_000])
def test_a_kill_during_a_stuck_kernel_loses_under_a_second_of_work(record, count):
    trace = record(CASES, "stuck", count, status=-signal.SIGKILL)
    assert 2 * count <= trace.calls("kernels")["tick"] <= 3 * count
    assert trace.calls("kernels")["spin"] == 1
    assert not trace.report()["complete"]
    assert all(row["Correlation_Id"] != "0" for row in trace.rows("kernel_trace"))


def test_work_left_running_is_counted_as_lost(record):
    trace = record(CASES, "abandoned")
    assert (trace.calls("kernels"), trace.report()["dropped"]) == ({"tick": 10}, 1)


def test_a_faulting_kernel_keeps_the_work_before_it(record):
    trace = record(CASES, "faulting", status=7)
    assert trace.calls("kernels")["tick"] == 10
    assert trace.calls("kernels").get("fault", 0) + trace.report()["dropped"] == 1


def test_a_tool_hears_launches_code_and_streams():
    tool = BUILD / "tests/cuda/libtool.so"
    script = f'eval "$("$0" env {tool})"; exec {CASES} mixed'
    lines = [line.split() for line in execute("sh", "-c", script, BUILD / "bin/wavetap").stdout.splitlines()]

    def events(kind):
        return [line[1:] for line in lines if line[0] == kind]

    completed = events("complete")
    assert len(completed) == sum(MIXED_KERNELS.values())
    assert len(events("enqueue")) == 5  # one fails, and those captured are not launched
    assert completed[:4] == [line for line in events("enqueue") if line[5] != "4096"]
    assert {line[3] for line in completed} == {"0"}
    objects = {number for number, magic in events("object") if magic == "ELF"}
    assert {owner for _, owner, _ in events("symbol")} <= objects
    assert {line[2] for line in completed} <= {number for number, _, _ in events("symbol")}
    stream = completed[-1][4]
    assert [operation for operation, number in events("stream") if number == stream] == ["1", "2"]


def test_a_tool_forced_in_after_cuinit_hears_later_kernels():
    result = execute(CASES, "late", 10, env={"LATE_TOOL": BUILD / "tests/cuda/libtool.so"})
    assert (result.stdout.count("complete "), result.stderr) == (10, "")


def test_one_gpu_is_one_agent_for_cuda_and_opencl(record):
    script = f"{CASES} mixed && {BUILD}/examples/heat"
    trace = record("sh", "-c", script)
    assert trace.calls("kernels")[ADD_ONE] == 3
    assert len(trace.calls("kernels")) > len(MIXED_KERNELS)
    assert len([device for device in trace.report()["devices"] if device["type"] == "gpu"]) == 1


def test_rocprofv3_traces_and_counts(tmp_path):
    options = ["--kernel-trace", "--pmc", "waves", "--output-format", "csv", "-d", tmp_path, "-o", "out"]
    execute(ROCPROFV3, *options, "--", CASES, "storm", 10)
    assert [row["Kernel_Name"] for row in read_csv(tmp_path / "out_kernel_trace.csv")] == ["tick"] * 10
    counted = read_csv(tmp_path / "out_counter_collection.csv")
    assert [(row["Counter_Name"], float(row["Counter_Value"])) for row in counted] == [("waves", 1)] * 10
