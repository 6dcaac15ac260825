#!/usr/bin/env python3
"""Prints what counting costs on an NVIDIA GPU, and its exact values, against ncu in the same run."""

import argparse
import csv
import json
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ONE_PASS = ["dram__bytes_read.sum", "dram__bytes_write.sum", "sm__inst_executed.sum"]
NINE_PASSES = [
    *ONE_PASS,
    "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum",
    "sm__throughput.avg.pct_of_peak_sustained_elapsed",
    "lts__t_sector_hit_rate.pct",
]
KERNELS_PER_ROUND = 3


@dataclass
class Run:
    command_s: float
    loop_ms: float
    values: dict[tuple[str, str], float | None]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def measure(build: Path, tool: str, counters: list[str], rounds: int) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        wavetap = build / "bin" / "wavetap"
        prefixes: dict[str, list[str | Path]] = {
            "bare": [],
            "wavetap": [wavetap, "run", "-d", folder, "-o", "out", "--pmc", *counters, "--"],
            "ncu": ["ncu", "--clock-control", "none", "--csv", "--metrics", ",".join(counters)],
        }
        start = time.perf_counter()
        output = output_of(*prefixes[tool], build / "bench" / "known_work", str(rounds))
        run = Run(time.perf_counter() - start, float(re.findall(r"ms=([\d.]+)", output)[0]), {})
        if tool == "wavetap":
            for kernel in json.loads(output_of(wavetap, "report", f"{folder}/out.wavetap", "--json"))[
                "kernels"
            ]:
                for name, value in kernel["counters"].items():
                    run.values[kernel["name"].split("(")[0], name] = value["mean"]
    for row in csv.DictReader(line for line in output.splitlines() if line.startswith('"')):
        run.values[row["Kernel Name"].split("(")[0], row["Metric Name"]] = float(
            row["Metric Value"].replace(",", "")
        )
    return run


def time_per_kernel(build: Path, tool: str, rounds: int) -> float:
    """The slope between a short run and a long one, which leaves out the set-up."""
    short, long = (measure(build, tool, ONE_PASS, count).loop_ms for count in (1, 1 + rounds))
    return (long - short) / (rounds * KERNELS_PER_ROUND)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build")
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    build, rounds = options.build, options.rounds

    bare, ours, ncu = (time_per_kernel(build, tool, rounds) for tool in ("bare", "wavetap", "ncu"))
    print(f"added per kernel, one pass: wavetap {ours - bare:.2f} ms, ncu {ncu - bare:.2f} ms", end="")
    print(f", 1/{(ncu - bare) / (ours - bare):.1f}", flush=True)

    rotated, replayed = (measure(build, tool, NINE_PASSES, rounds) for tool in ("wavetap", "ncu"))
    print(
        f"whole run, nine passes: wavetap {rotated.command_s:.2f} s, ncu {replayed.command_s:.2f} s", end=""
    )
    print(f", 1/{replayed.command_s / rotated.command_s:.1f}")
    for key, theirs in replayed.values.items():
        print(f"{key[0]:11}{key[1]:53}{rotated.values.get(key)!s:>20}{theirs!s:>20}")


if __name__ == "__main__":
    main()
