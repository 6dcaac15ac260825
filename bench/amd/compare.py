#!/usr/bin/env python3
"""Prints the host's cost of a dispatch on ROCr: bare, through an idle intercept queue, and under wavetap."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--dispatches", type=int, default=200_000)
    parser.add_argument("--batch", type=int, default=1000, help="dispatches between waits")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    programs = options.build / "tests/bin/amd"

    with tempfile.TemporaryDirectory() as folder:
        topology = [sys.executable, str(ROOT / "tests/programs/amd/topology.py"), folder, "gfx942"]
        subprocess.run(topology, check=True)
        simulator = str(programs / "libsimulated_kfd.so")
        variables = os.environ | {
            "WAVETAP_KFD_TOPOLOGY": folder,
            "LD_PRELOAD": simulator,
            "HSA_TOOLS_LIB": simulator,
            "SIMULATED_KERNEL_US": "0",
        }

        def measure(mode: str, *launcher: str) -> list[float]:
            program = [str(options.build / "bench/amd_dispatches"), mode]
            command = [*launcher, *program, str(options.dispatches), str(options.batch)]
            output = subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stdout
            return [float(word) for word in output.split()]

        run = [str(options.build / "bin/wavetap"), "run", "-q", "-d", folder, "--"]
        rounds = [
            [measure("bare"), measure("intercepted"), measure("bare", *run)] for _ in range(options.rounds)
        ]

    best = [min(results) for results in zip(*rounds, strict=True)]
    print(f"{'fastest round':24}{'CPU ns':>10}{'allocations':>14}")
    for title, (time, allocations) in zip(
        ["bare ROCr", "idle intercept queue", "wavetap"], best, strict=True
    ):
        print(f"{title:24}{time:10.0f}{allocations:14.4f}")
    print(f"wavetap adds {best[2][0] - best[1][0]:.0f} ns to an intercept queue")


if __name__ == "__main__":
    main()
