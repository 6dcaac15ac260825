"""Traces that each version of the format left on disk. They must open, whole, for good: never remake them."""

import random
import shutil
import struct

import pytest
from harness import ROOT, Trace, read_csv, wavetap

VERSION_1 = ROOT / "tests/fixtures/format-1"
HEADER, CHUNK, CHUNK_HEAD = 4096, 65536, 24


def test_version_1_packed(tmp_path):
    """bench/cuda/torch_train.py on an H200."""
    report = Trace(VERSION_1 / "torch.wavetap").report()
    kernels = report["kernels"]
    assert report["complete"]
    assert (len(kernels), sum(row["calls"] for row in kernels)) == (42, 9697)
    assert sum(row["total_ns"] for row in kernels) == 64_845_764
    assert [(row["name"], row["calls"], row["kernels"]) for row in report["ranges"]] == [("step", 30, 9624)]
    wavetap("export", VERSION_1 / "torch.wavetap", "-f", "csv", "-d", tmp_path)
    assert len(read_csv(tmp_path / "torch_kernel_trace.csv")) == 9697


def test_version_1_as_a_kill_left_it():
    trace = Trace(VERSION_1 / "cut.wavetap")
    assert trace.calls("kernels") == {"void add_one<float>(float*)": 3, "tick": 1}
    assert [process["ending"] for process in trace.report()["processes"]] == ["cut"]


def test_version_1_trimmed():
    report = Trace(VERSION_1 / "kept.wavetap").report()
    assert (report["ranges"][0]["calls"], report["whole_job"]["ranges"][0]["calls"]) == (3458, 10_000)


def mutate_records(log, chance):
    """An unfinished chunk has no checksum, so whatever is put there reaches the analyses."""
    data = bytearray(log.read_bytes())
    for _ in range(chance.randint(1, 12)):
        chunk = chance.randrange(HEADER, len(data), CHUNK)
        (used,) = struct.unpack_from("<I", data, chunk + 8)
        if used:
            at = chunk + CHUNK_HEAD + chance.randrange(used)
            patch = chance.choice([chance.randbytes(1), b"\xff" * 9 + b"\x01", b"\0"])
            data[at : at + len(patch)] = patch
    log.write_bytes(data)


@pytest.mark.parametrize("seed", range(25))
def test_any_records_are_read_or_called_damaged(tmp_path, seed):
    trace = shutil.copytree(VERSION_1 / "cut.wavetap", tmp_path / "mutated.wavetap")
    mutate_records(max(trace.iterdir(), key=lambda log: log.stat().st_size), random.Random(seed))
    formats = ["-f", "csv", "json", "rocpd", "pftrace"]
    for words in (["report", trace], ["report", trace, "--json"], ["export", trace, *formats]):
        result = wavetap(*words, status=None, timeout=20)
        assert result.returncode == 0 or (result.returncode == 1 and "damaged" in result.stderr)
