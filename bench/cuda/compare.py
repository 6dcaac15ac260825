#!/usr/bin/env python3
"""Prints what tracing costs on an NVIDIA GPU, against CUPTI's floor and nsys in the same run."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
Figures = dict[str, float]


class Tools:
    def __init__(self, build: Path, nsys: str) -> None:
        self.build, self.nsys = build, nsys

    def prefix(self, tool: str, folder: str) -> list[str]:
        floor = ["env", "PROBE=kstf", f"CUDA_INJECTION64_PATH={self.build}/bench/libtrace_floor.so"]
        nsys = [self.nsys, "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none", "-o", f"{folder}/out"]
        wavetap = [f"{self.build}/bin/wavetap", "run", "-d", folder, "--"]
        paused = [*wavetap[:-1], "--paused", "--"]
        return {"bare": [], "floor": floor, "wavetap": wavetap, "paused": paused, "nsys": nsys}[tool]

    def measure(self, tool: str, program: list[str]) -> Figures:
        """The program's own NAME=NUMBER figures, the whole command's time, and the size of what it left."""
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            command = self.prefix(tool, folder) + program
            output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            seconds = time.perf_counter() - start
            size = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
        own = {name: float(value) for name, value in re.findall(r"(\w+)=([\d.]+)", output)}
        return {**own, "command_s": seconds, "bytes": size}

    def fastest(self, program: list[str], rounds: int, *tools: str) -> Callable[[str], Figures]:
        """Takes turns, so that a noisy host slows all alike. Gives each tool's least value of a figure."""
        runs: dict[str, list[Figures]] = {tool: [] for tool in tools}
        for _ in range(rounds):
            for tool, results in runs.items():
                results.append(self.measure(tool, program))
                print(tool, results[-1], file=sys.stderr)
        return lambda figure: {tool: min(run[figure] for run in results) for tool, results in runs.items()}


def show(title: str, values: Figures, *peers: str) -> None:
    columns = "  ".join(f"{tool} {value:.4g}" for tool, value in values.items())
    ratios = "  ".join(f"{values['wavetap'] / values[peer]:.3f}x {peer}" for peer in peers)
    print(f"{title:40}{columns}  |  {ratios}", flush=True)


def launch_storm(tools: Tools, rounds: int) -> None:
    launches, processor = 200_000, max(os.sched_getaffinity(0))
    program = [f"{tools.build}/bench/launch_storm", str(launches), str(processor)]
    least = tools.fastest(program, rounds, "bare", "floor", "wavetap", "paused", "nsys")
    show("launch_storm: host ns per launch", least("host_ns"), "floor", "nsys")
    print(f"{'launch_storm: paused':40}{least('host_ns')['paused'] / least('host_ns')['bare']:.3f}x bare")
    show("launch_storm: whole command, s", least("command_s"), "nsys")
    show("launch_storm: bytes per launch", {t: size / launches for t, size in least("bytes").items()}, "nsys")


def torch_train(tools: Tools, rounds: int) -> None:
    step = tools.fastest(
        [sys.executable, str(HERE / "torch_train.py"), "60"], rounds, "bare", "wavetap", "nsys"
    )("step_ms")
    show("torch_train: ms per step", step, "bare")
    show("torch_train: ms added per step", {tool: ms - step["bare"] for tool, ms in step.items()}, "nsys")


def memory(tools: Tools, rounds: int) -> None:
    """CUPTI's own memory is in the floor too, so the difference is wavetap's."""
    cases = f"{tools.build}/tests/bin/cuda_cases"
    floor = tools.measure("floor", [cases, "storm", "1"])["peak_kib"] / 1024
    for case, count in [("storm", 1), ("storm", 10**6), ("graph_storm", 10**6), ("graph_storm", 10**7)]:
        peak = tools.measure("wavetap", [cases, case, str(count)])["peak_kib"] / 1024
        print(f"{case} of {count:,}: peak {peak:.1f} MiB, {peak - floor:+.1f} beside the floor", flush=True)


def main() -> None:
    benchmarks = {function.__name__: function for function in (launch_storm, torch_train, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmarks", nargs="+", choices=benchmarks)
    parser.add_argument("--build", type=Path, default=os.environ.get("WAVETAP_BUILD", HERE / "../../build"))
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    for name in options.benchmarks:
        benchmarks[name](Tools(options.build.resolve(), options.nsys), options.rounds)


if __name__ == "__main__":
    main()
