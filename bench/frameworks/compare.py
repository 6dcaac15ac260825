#!/usr/bin/env python3
"""Counts the kernels of real programs with wavetap and with nsys, on an NVIDIA GPU."""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from programs import PROGRAMS

HERE = Path(__file__).resolve().parent
CACHES = ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUPY_CACHE_DIR")


def run_program(prefix: list[str], name: str, out: str) -> int:
    environment = os.environ | {cache: tempfile.mkdtemp(dir=Path(out).parent) for cache in CACHES}
    words = [*prefix, sys.executable, str(HERE / "programs.py"), name]
    return subprocess.run(words, env=environment, stdout=subprocess.DEVNULL, check=False).returncode


def count_with_wavetap(wavetap: str, name: str, folder: Path) -> None:
    status = run_program(
        [wavetap, "run", "-q", "-d", str(folder), "-o", name, "--"], name, f"{folder}/{name}"
    )
    report = json.loads(subprocess.check_output([wavetap, "report", "--json", f"{folder}/{name}.wavetap"]))
    kernels = sum(kernel["calls"] for kernel in report["kernels"])
    print(f"{name:16}wavetap {kernels:6} kernels, status {status}, complete {report['complete']}", flush=True)


def count_with_nsys(nsys: str, name: str, folder: Path) -> None:
    out = f"{folder}/{name}"
    options = ["-t", "cuda", "-s", "none", "--cpuctxsw=none", "--cuda-graph-trace=node", "--export=sqlite"]
    status = run_program([nsys, "profile", *options, "-o", out], name, out)
    query = "SELECT count(*) FROM CUPTI_ACTIVITY_KIND_KERNEL"
    (kernels,) = sqlite3.connect(f"{out}.sqlite").execute(query).fetchone()
    print(f"{name:16}nsys    {kernels:6} kernels, status {status}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the traces go")
    parser.add_argument("--build", type=Path, default=os.environ.get("WAVETAP_BUILD", HERE / "../../build"))
    parser.add_argument("--nsys", default="nsys")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    tools = {count_with_wavetap: f"{options.build}/bin/wavetap", count_with_nsys: options.nsys}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [
            pool.submit(count, command, program.__name__, options.folder)
            for program in PROGRAMS
            for count, command in tools.items()
        ]
    for job in jobs:
        job.result()


if __name__ == "__main__":
    main()
