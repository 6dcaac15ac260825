"""The same faults on every back end: PoCL, the stand-in CUPTI, and AMD's ROCr on the simulated driver."""

import contextlib
import itertools
import os
import signal
import subprocess
import time

import pytest
from harness import PROGRAMS, WAVETAP, Trace, wavetap
from simulated_amd import machine


class Backend:
    def __init__(self, name, env, record):
        self.name, self.env, self.record = name, env, record
        self.program = PROGRAMS / f"faults_{name}"

    def run(self, case, count, env=None, **keywords):
        return self.record(self.program, case, count, env=self.env | (env or {}), timeout=120, **keywords)


@pytest.fixture(params=["opencl", "cuda", "amd"])
def backend(request, record, tmp_path):
    env = machine(tmp_path, "gfx90a") if request.param == "amd" else {}
    made = Backend(request.param, {name: str(value) for name, value in env.items()}, record)
    if not made.program.exists():
        pytest.skip("built without CUDA's headers")
    return made


def kernels(report):
    return sum(row["calls"] for row in report["kernels"])


def test_a_job_that_is_killed_or_crashes_keeps_its_finished_work(backend, tmp_path):
    """The jobs run side by side, to share the second that finished work may take to be recorded."""
    endings = [signal.SIGKILL, signal.SIGABRT, signal.SIGSEGV, signal.SIGINT, "group"]
    with contextlib.ExitStack() as stack:
        jobs = []
        for number in range(len(endings)):
            command = [
                WAVETAP,
                "run",
                "-q",
                "-d",
                tmp_path,
                "-o",
                str(number),
                backend.program,
                "waits",
                "20",
            ]
            job = subprocess.Popen(
                command, env=os.environ | backend.env, stdout=subprocess.PIPE, start_new_session=True
            )
            jobs.append(stack.enter_context(job))
        programs = [int(job.stdout.readline()) for job in jobs]
        for job in jobs:
            os.killpg(job.pid, signal.SIGTERM)
        time.sleep(1)
        for job, program, ending in zip(jobs, programs, endings, strict=True):
            os.killpg(job.pid, signal.SIGKILL) if ending == "group" else os.kill(program, ending)
    for number, (job, ending) in enumerate(zip(jobs, endings, strict=True)):
        report = Trace(tmp_path / f"{number}.wavetap").report()
        assert job.returncode == (-signal.SIGKILL if ending == "group" else -ending)
        assert (kernels(report), report["complete"]) == (20, False)


def test_exit_without_handlers_keeps_everything(backend):
    report = backend.run("exits_at_once", 20, status=3).report()
    assert (kernels(report), report["complete"]) == (20, True)
    assert [(row["name"], row["kernels"]) for row in report["ranges"]] == [("work", 20)]


def test_workers_by_fork_exec_and_spawn_do_all_the_work(backend):
    trace = backend.run("has_workers", 20)
    threads = [row["Thread_Id"] for row in trace.rows("kernel_trace")]
    assert [threads.count(thread) for thread in set(threads)] == [20] * 3
    assert trace.report()["complete"]


def test_forking_while_threads_launch(backend):
    trace = backend.run("forks_while_launching", 20)
    assert (kernels(trace.report()), trace.report()["complete"]) == (int(trace.result.stdout), True)
    assert trace.calls("ranges") == {"child": 20}


def test_a_working_child_that_outlives_the_program_is_named(backend):
    trace = backend.run("leaves_a_child", 20)
    child = int(trace.result.stdout)
    try:
        assert f"process {child} " in trace.result.stderr
        deadline = time.monotonic() + 10
        while kernels(trace.report()) != 20:
            assert time.monotonic() < deadline
    finally:
        os.kill(child, signal.SIGKILL)


@pytest.mark.parametrize(("case", "count"), [("churns", 1000), ("pauses", 10_000)])
def test_threads_or_pauses_that_come_and_go_lose_nothing_and_leave_memory_flat(backend, case, count):
    trace = backend.run(case, count)
    assert (kernels(trace.report()), trace.report()["complete"]) == (count, True)
    early_kib, last_kib = map(int, trace.result.stdout.split())
    assert last_kib - early_kib < (16384 if backend.name == "cuda" else 4096)  # which ends within one poll


def test_a_program_may_close_descriptors_and_move_away(backend, tmp_path):
    wavetap("run", "-o", "relative", backend.program, "daemonizes", 20, env=backend.env, cwd=tmp_path)
    assert kernels(Trace(tmp_path / "relative.wavetap").report()) == 20


def test_a_kernel_lies_between_its_launch_and_the_wait(backend):
    trace = backend.run("is_timed", 50)
    rows = sorted(trace.rows("kernel_trace"), key=lambda row: int(row["Dispatch_Id"]))
    for line, row in zip(trace.result.stdout.splitlines(), rows, strict=True):
        before, after = map(int, line.split())
        assert before - 50_000 <= int(row["Start_Timestamp"]) <= int(row["End_Timestamp"]) <= after + 50_000


def test_past_a_size_limit_every_kernel_is_recorded_or_counted(backend):
    trace = backend.run("meets_a_size_limit", 20_000, options=["--kernel-trace"])
    report = trace.report()
    assert 0 < report["dropped"] == 20_000 - kernels(report)
    assert "File too large" in trace.result.stderr


def test_a_runtime_that_did_no_work_is_no_success(backend):
    assert "othing was recorded" in backend.run("is_timed", 0, options=["--kernel-trace"]).result.stderr


def test_any_failed_allocation_spares_the_program_and_is_told(backend):
    preload = f"{PROGRAMS / 'libscarce_memory.so'} {backend.env.get('LD_PRELOAD', '')}"
    for failure in itertools.count(1, 1 if backend.name == "cuda" else 7):  # the real runtimes start slowly
        trace = backend.run("plain", 2, env={"LD_PRELOAD": preload, "FAIL_AT": failure})
        report = trace.report()
        is_whole = [(row["name"], row["kernels"]) for row in report["ranges"]] == [("work", 2)]
        is_whole &= [row["name"] for row in report["kernels"]] in (["tick"], ["fill"])
        if "failed an allocation" not in trace.result.stderr:
            break
        assert is_whole or report["missing"] or report["notes"], failure
    assert is_whole and failure > 10
