#!/usr/bin/env python3
"""Compares sampled counters with exact ones, in a folder from record.py. Needs no GPU."""

import argparse
import csv
import json
import os
import statistics
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Kernel:
    name: str
    calls: int
    microseconds: float
    truth: float
    mean: float | None  # None if the samples could not tell
    margin: float | None

    @property
    def is_sizeable(self) -> bool:
        return self.microseconds >= 20 and self.truth >= 1e6 and self.calls >= 100

    @property
    def error(self) -> float:
        return float("inf") if self.mean is None else abs(self.mean / max(self.truth, 1) - 1)

    @property
    def is_covered(self) -> bool:
        return self.mean is not None and abs(self.mean - self.truth) <= (self.margin or 0)


def csv_rows(wavetap: Path, trace: Path, table: str) -> list[dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(wavetap), "export", str(trace), "-f", "csv", "-d", folder, "-o", "out"]
        subprocess.run(command, check=True, capture_output=True)
        with open(f"{folder}/out_{table}.csv", newline="") as file:
            return list(csv.DictReader(file))


def true_means(wavetap: Path, sampled: Path, counter: str) -> dict[str, float]:
    """The exact run is shorter, so its first launches are left out and its shapes weighted anew."""
    exact = sampled.with_name(sampled.name.split("-")[0] + "-exact.wavetap")
    by_shape = defaultdict(list)
    for row in csv_rows(wavetap, exact, "counter_collection"):
        if row["Counter_Name"] == counter:
            by_shape[row["Kernel_Name"], int(row["Grid_Size"])].append(float(row["Counter_Value"]))
    means = {shape: statistics.fmean(values[len(values) // 4 :]) for shape, values in by_shape.items()}
    by_name = defaultdict(list)
    for row in csv_rows(wavetap, sampled, "kernel_trace"):
        grid = int(row["Grid_Size_X"]) * int(row["Grid_Size_Y"]) * int(row["Grid_Size_Z"])
        by_name[row["Kernel_Name"]].append(means[row["Kernel_Name"], grid])
    return {name: statistics.fmean(values) for name, values in by_name.items()}


def compare(wavetap: Path, sampled: Path, counter: str = "dram_read_bytes") -> list[Kernel]:
    truths = true_means(wavetap, sampled, counter)
    report = json.loads(subprocess.check_output([wavetap, "report", "--json", sampled]))
    return [
        Kernel(
            row["name"],
            row["calls"],
            row["mean_ns"] / 1000,
            truths[row["name"]],
            found["mean"],
            found["margin"],
        )
        for row in report["kernels"]
        if (found := row["counters"].get(counter))
    ]


def median_margin(kernels: list[Kernel]) -> float:
    return statistics.median((k.margin or float("inf")) / k.truth for k in kernels if k.is_sizeable)


def show(title: str, kernels: list[Kernel], lists_kernels: bool) -> None:
    sizeable, told = [k for k in kernels if k.is_sizeable], [k for k in kernels if k.mean is not None]
    error = statistics.median(k.error for k in sizeable)
    print(
        f"{title:15}within 10%: {sum(k.error <= 0.1 for k in sizeable)} of {len(sizeable)}; "
        f"median error {error:.2%}, margin {median_margin(kernels):.1%}; "
        f"truth inside the margin: {sum(k.is_covered for k in told)} of {len(told)}; "
        f"no value: {len(kernels) - len(told)}"
    )
    for k in kernels if lists_kernels else []:
        found = "no value" if k.mean is None else f"{k.mean / 1e6:8.2f} +- {(k.margin or 0) / 1e6:5.2f}"
        mark = " " if k.is_covered or k.mean is None else "!"
        launches = f"{k.calls:5} x {k.microseconds:6.1f} us"
        print(f"  {launches}  {k.truth / 1e6:8.2f} M  {found:17} {mark} {k.name[:70]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=ROOT / "tests/fixtures/sampling")
    parser.add_argument("--counter", default="dram_read_bytes")
    parser.add_argument("--kernels", action="store_true", help="list each kernel")
    parser.add_argument("--build", type=Path, default=os.environ.get("WAVETAP_BUILD", ROOT / "build"))
    options = parser.parse_args()
    for trace in sorted(options.folder.glob("*-*.wavetap")):
        kernels = (
            [] if "-exact" in trace.name else compare(options.build / "bin/wavetap", trace, options.counter)
        )
        if any(kernel.is_sizeable for kernel in kernels):
            show(trace.stem, kernels, options.kernels)


if __name__ == "__main__":
    main()
