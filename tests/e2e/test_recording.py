"""The recorder inside programs that crash, fork, and run out of disk."""

import contextlib
import os
import random
import resource
import signal
import struct
import subprocess
import time

import pytest
from harness import BUILD, PROGRAMS, WAVETAP, Trace, execute

UNRULY = PROGRAMS / "unruly"


@pytest.mark.parametrize(
    ("case", "number"),
    [("aborts", signal.SIGABRT), ("segfaults", signal.SIGSEGV), ("reraises", signal.SIGTERM)],
)
def test_a_crash_keeps_its_status_and_shows_where_it_was(record, case, number):
    trace = record(UNRULY, case, 50_000, status=-number)
    assert trace.calls("ranges") == {"work": 50_000, "last": 1}
    assert not trace.report()["complete"]
    assert "it was in: last" in trace.result.stderr


def test_exit_without_handlers_is_a_proper_end(record):
    trace = record(UNRULY, "exits_at_once", status=3)
    assert (trace.calls("ranges"), trace.report()["complete"]) == ({"work": 10}, True)


def test_a_kill_at_any_moment_loses_no_finished_range(tmp_path):
    """Two threads write as fast as they can, so kills fall between any two stores, and in start-up too."""
    chance = random.Random(1)
    counts = tmp_path / "counts"
    libraries = ":".join(
        str(BUILD / "lib" / name) for name in ["librocprofiler-sdk.so.1", "libwavetap-recorder.so"]
    )
    settings = execute(WAVETAP, "run", "-q", "-d", tmp_path, "printenv", "WAVETAP_RECORD").stdout.strip()
    for batch in range(20):
        folder = tmp_path / f"{batch}.wavetap"
        folder.mkdir()
        env = {"LD_PRELOAD": libraries, "WAVETAP_TRACE": folder, "WAVETAP_RECORD": settings}
        finished = 0
        for _ in range(50):
            counts.write_bytes(bytes(16))
            with subprocess.Popen([UNRULY, "endless", "0", counts], env=env) as program:
                time.sleep(chance.uniform(0, 0.006))
                program.kill()
            finished += sum(struct.unpack("qq", counts.read_bytes()))
        report = Trace(folder).report()
        (work,) = report["ranges"]
        assert finished <= work["calls"] - work["unfinished"] <= finished + 2 * 50
        assert (report["damaged_chunks"], report["complete"]) == (0, False)
        for log in folder.iterdir():
            log.unlink()


def test_children_are_followed_whatever_their_environment(record):
    trace = record(UNRULY, "has_children")
    report = trace.report()
    assert trace.calls("ranges") == {"parent": 1, "work": 30}  # the fourth opted out
    assert sorted(process["ending"] for process in report["processes"]) == ["exited"] * 3 + ["replaced"]
    assert report["complete"]


def test_a_child_that_outlives_the_program_is_named(record):
    trace = record(UNRULY, "leaves_a_child", timeout=30)
    child = int(trace.result.stdout)
    try:
        assert f"process {child} " in trace.result.stderr
        assert "still running" in trace.result.stderr
        assert trace.calls("ranges") == {"work": 10}
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)


def test_threads_that_come_and_go_cost_no_memory_or_disk(record):
    few, many = record(UNRULY, "churns", 10), record(UNRULY, "churns", 3000)
    assert many.calls("ranges") == {"work": 30_000}
    assert int(many.result.stdout) < int(few.result.stdout) + 1024
    assert sum(log.stat().st_size for log in many.path.iterdir()) < 1 << 20


def test_a_program_may_close_every_descriptor_and_move_away(tmp_path):
    execute(WAVETAP, "run", "-o", "relative", UNRULY, "daemonizes", 50_000, cwd=tmp_path)
    assert Trace(tmp_path / "relative.wavetap").calls("ranges") == {"work": 100_000}


def test_the_name_recorded_is_the_one_passed(record):
    assert record(UNRULY, "reuses_names", 9).calls("ranges") == {f"name {i}": 3 for i in range(3)}


def test_a_marker_in_a_signal_handler_is_recorded_or_counted(record):
    report = record(UNRULY, "marks_in_signals", 500).report()
    assert sum(mark["calls"] for mark in report["marks"]) + report["dropped"] == 500
    assert report["damaged_chunks"] == 0


def test_pausing_leaves_out_just_what_lies_between(record):
    assert record(UNRULY, "pauses", 10_000).calls("ranges") == {"before": 10_000, "after": 10_000}


def check_every_range_is_accounted_for(trace, issued):
    report = trace.report()
    (work,) = report["ranges"]
    assert 0 < work["calls"] < issued
    assert work["calls"] - work["unfinished"] + report["dropped"] == issued


def test_a_file_size_limit_never_harms_the_program(record):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    trace = record(UNRULY, "plain", 200_000, preexec_fn=limit)
    assert trace.result.stdout == "done\n"
    assert "File too large" in trace.result.stderr
    check_every_range_is_accounted_for(trace, 200_000)


def test_a_full_disk_never_harms_the_program(tmp_path):
    in_own_mounts = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    (tmp_path / "small").mkdir()
    mount = "mount -t tmpfs -o size=400k none small"
    if execute(*in_own_mounts, mount, cwd=tmp_path, status=None).returncode:
        pytest.skip("cannot mount a small file system here")
    script = f'{mount}; "$0" run -d small -o full "$1" plain 200000; cp -r small/full.wavetap .'
    result = execute(*in_own_mounts, script, WAVETAP, UNRULY, cwd=tmp_path)
    assert result.stdout == "done\n"
    assert "No space left" in result.stderr
    check_every_range_is_accounted_for(Trace(tmp_path / "full.wavetap"), 200_000)
