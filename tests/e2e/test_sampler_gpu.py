"""The sampler on a real NVIDIA GPU, against work that is known on paper."""

import pytest
from harness import BUILD, Trace, execute
from sampler_clients import fetch, metric, sampled_twice_of_four_times, samples_of, serving, wait_until

pytestmark = pytest.mark.gpu
KNOWN_WORK = BUILD / "bench" / "known_work"
BYTES_READ, WARPS = 512 << 20, 2_097_152


def stream_add(trace):
    (kernel,) = (row for row in trace.report()["kernels"] if row["name"].startswith("stream_add"))
    return {name: value["mean"] for name, value in kernel["counters"].items()}


def test_a_kernel_gets_its_traffic(record):
    trace = record(KNOWN_WORK, 300, options=["--sample-counters"])
    assert stream_add(trace)["dram_read_bytes"] == pytest.approx(BYTES_READ, rel=0.02)


def test_counters_that_need_several_passes_take_turns(record):
    names = ["dram_read_bytes", "waves", "instructions", "matrix_busy", "occupancy"]
    trace = record(KNOWN_WORK, 3000, options=["--sample-counters", *names])
    assert len({samples_of(trace, name)[0][0] for name in names}) > 1
    assert stream_add(trace)["dram_read_bytes"] == pytest.approx(BYTES_READ, rel=0.02)
    assert stream_add(trace)["waves"] == pytest.approx(WARPS, rel=0.02)


def test_samples_follow_start_and_stop(record, tmp_path):
    with sampled_twice_of_four_times(tmp_path, f"{KNOWN_WORK} 100"):
        assert stream_add(record(KNOWN_WORK, 1, options=["--pmc", "waves"])) == {"waves": WARPS}
    trace = Trace(tmp_path / "job.wavetap")
    read = sum(value for _, _, value in samples_of(trace, "dram_read_bytes"))
    assert read == pytest.approx(200 * BYTES_READ, rel=0.03)
    assert stream_add(trace)["dram_read_bytes"] == pytest.approx(BYTES_READ, rel=0.02)
    assert trace.report()["complete"]


def test_serve_counts_another_programs_traffic():
    def bytes_read():
        return metric(fetch(url), "events_total", "dram_read_bytes")

    with serving("dram_read_bytes") as url:
        wait_until(lambda: bytes_read() is not None)
        execute(KNOWN_WORK, 100)
        wait_until(lambda: bytes_read() >= 99 * BYTES_READ)
        assert bytes_read() < 105 * BYTES_READ
        assert metric(fetch(url), "memory_size_bytes", "gpu0") > 1e9
