#!/usr/bin/env python3
"""Thread-trace decoding speed, on real captures whose tokens are repeated to make long traces.

Usage: bench/decode/speed.py [CAPTURES], after `make build`.
"""

import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CAPTURES = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT.parent / "shared/data/thread-trace"
TRACES = [
    "gfx942-ck-bmm/28_5600_shader_engine_0_2.att",
    "gfx950-torch/382_26423_shader_engine_0_2.att",
    "gfx1100-tinygrad-gemm/se1_dispatch1.att",
    "gfx1201-tinygrad-handwritten/se1_dispatch1.att",
]
HEADER_SIZE = 8
LINE_SIZE = 32


def dense_gfx12() -> bytes:
    """Denser than any capture: 16 waves that issue in random order, in the shortest tokens."""
    chance = random.Random(1)
    tokens = [(64, 0x211), *((32, 32 << 25 | slot << 15 | 0b01100) for slot in range(16))]
    for _ in range(50000):
        slot = chance.randrange(16)
        vector, scalar = (12, slot << 7 | 1 << 3 | 0b011), (20, slot << 7 | 1 << 3 | 0b010)
        tokens += [vector if chance.random() < 0.75 else scalar, (8, 0b1110)]
    tokens += [(20, slot << 15 | 0b10101) for slot in range(16)]
    bits = "".join(f"{value:0{size}b}" for size, value in reversed(tokens))
    return int(bits, 2).to_bytes(len(bits) // 8 + 1, "little")


def lengthen(data: bytes, megabytes: int) -> bytes:
    """Zeros are idle tokens on every GPU, and close a last token that was cut off."""
    body = data[HEADER_SIZE:] + bytes(LINE_SIZE + -len(data[HEADER_SIZE:]) % LINE_SIZE)
    long = data[:HEADER_SIZE] + body * (megabytes * 10**6 // len(body))
    return long + bytes((len(data) - len(long)) % LINE_SIZE)


def tokens_and_waves(folder: Path) -> None:
    print(f"{'Tokens and waves, one core':32} {'MB':>5} {'MB/s':>6} {'M instructions/s':>17} {'heap MB':>8}")
    traces = {Path(name).parent.name: (CAPTURES / name).read_bytes() for name in TRACES}
    for name, data in {**traces, "gfx12, synthetic and dense": dense_gfx12()}.items():
        for megabytes in (4, 32):
            path = folder / "long.trace"
            size = path.write_bytes(lengthen(data, megabytes)) / 1e6
            output = subprocess.check_output([ROOT / "build/bench/decode_tokens", path])
            seconds, instructions, heap = map(float, output.split())
            rates = f"{size / seconds:6.0f} {instructions / seconds / 1e6:17.1f}"
            print(f"{name:32} {size:5.0f} {rates} {heap / 1e6:8.2f}")


def whole_command(folder: Path, engines: int = 4) -> None:
    trace = CAPTURES / TRACES[0]
    data = lengthen(trace.read_bytes(), 16)
    for engine in range(engines):
        (folder / f"1_1_shader_engine_{engine}_1.att").write_bytes(data)
    shutil.copytree(trace.parent / "ui_output_agent_5600_dispatch_2", folder / "ui_output_listing")
    size = len(data) * engines / 1e6
    print(f"\nwavetap decode: {size:.0f} MB in {engines} shader engines, matched and written")
    processors = sorted(os.sched_getaffinity(0))
    for count in sorted({1, min(engines, len(processors))}):
        os.sched_setaffinity(0, processors[:count])
        rounds = []
        for _ in range(3):
            shutil.rmtree(folder / "decoded", ignore_errors=True)
            before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
            subprocess.run(
                [ROOT / "build/bin/wavetap", "decode", folder], stdout=subprocess.DEVNULL, check=True
            )
            wall, after = time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
            rounds.append((wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime))
        written = sum(file.stat().st_size for file in (folder / "decoded").rglob("*")) / 1e6
        wall, cpu = min(rounds)
        print(f"  cores: {count}; {size / wall:.0f} MB/s, {cpu:.2f} s of CPU, {written:.0f} MB written")


with tempfile.TemporaryDirectory() as scratch:
    tokens_and_waves(Path(scratch))
    whole_command(Path(scratch))
