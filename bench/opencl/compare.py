#!/usr/bin/env python3
"""Prints what tracing adds to an OpenCL launch, against the bare driver and the floor of any tracer."""

import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path


def measure(command: list[str]) -> list[float]:
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [float(word) for word in output.split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build")
    parser.add_argument("--launches", type=int, default=100_000)
    parser.add_argument("--batch", type=int, default=1000, help="launches between waits")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    def program(mode: str) -> list[str]:
        return [str(options.build / "bench/opencl_launches"), mode, str(options.launches), str(options.batch)]

    results: dict[str, list[list[float]]] = {"bare": [], "floor": [], "wavetap": []}
    for _ in range(options.rounds):  # taking turns, so that a busy machine slows all three alike
        results["bare"].append(measure(program("bare")))
        results["floor"].append(measure(program("floor")))
        with tempfile.TemporaryDirectory() as folder:
            run = [str(options.build / "bin/wavetap"), "run", "-d", folder, "--"]
            results["wavetap"].append(measure(run + program("bare")))

    print(f"{'median':20}{'bare':>9}{'floor':>9}{'wavetap':>9}{'/ bare':>9}{'/ floor':>9}")
    for column, title in enumerate(["launch call, ns", "whole launch, ns", "peak memory, KiB"]):
        bare, floor, traced = (statistics.median(row[column] for row in rows) for rows in results.values())
        print(f"{title:20}{bare:9.0f}{floor:9.0f}{traced:9.0f}{traced / bare:9.2f}{traced / floor:9.2f}")


if __name__ == "__main__":
    main()
