"""Times the report, the Arrow stream and the Parquet export of a made-up job. Files go in $TMPDIR.

Usage: .deps/venv/bin/python bench/ranks/measure.py [RANKS [KERNELS]]; the default is 256 and 100,000.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
STREAM = """
import sys, nanoarrow, wavetap
print(sum(map(len, nanoarrow.ArrayStream(wavetap.open(sys.argv[1]).kernels))))
"""


def measure(label: str, *command: str | Path) -> bytes:
    variables = {"PYTHONPATH": str(ROOT / "python"), "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=output, env=os.environ | variables)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            sys.exit(f"{label} failed")
        wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        print(f"{label:<16}{wall:8.2f}{cpu:8.2f}{usage.ru_maxrss / 1024:10.0f}", flush=True)
        output.seek(0)
        return output.read()


def main(ranks: int = 256, kernels: int = 100_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "job.wavetap")
        trace.mkdir()
        subprocess.run([BUILD / "bench" / "make_job", trace, str(ranks), str(kernels)], check=True)
        print(f"{ranks} ranks of {kernels:,} kernels\n{'':<16}  wall s   CPU s  peak MiB")
        measure("report --brief", "wavetap", "report", trace, "--brief")
        report = json.loads(measure("report --json", "wavetap", "report", trace, "--json"))
        streamed = int(measure("Arrow stream", sys.executable, "-c", STREAM, trace))
        measure("Parquet", sys.executable, "-m", "wavetap.parquet", trace, Path(folder, "dataset"))
    assert streamed == sum(row["calls"] for row in report["kernels"]) == ranks * kernels
    assert report["job"]["straggler"]["rank"] == ranks - 1


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
