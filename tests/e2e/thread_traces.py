"""Writes thread traces token by token, compiles the code that they ran, and reads their decodes."""

import json
import shutil

import pytest
from harness import execute, shared

LOAD_ADDRESS = 0x7F12_3400_0000
USER_DATA_2, PROGRAM_LOW, PROGRAM_HIGH = 0xC342, 0xC, 0xD


def load(path):
    return json.loads(path.read_text())


def capture(name):
    return shared(f"data/thread-trace/{name}")


def waves_of(folder, engine=0):
    return [load(file)["wave"] for file in sorted(folder.glob(f"se{engine}_sm*.json"))]


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def clang(gpu, *words):
    execute(tool("clang-19"), "--target=amdgcn-amd-amdhsa", f"-mcpu={gpu}", "-nogpulib", *words)


def assemble(gpu, text, output, *link_options):
    source, unlinked = output.with_suffix(".s"), output.with_suffix(".o")
    source.write_text(text)
    clang(gpu, "-c", source, "-o", unlinked)
    execute(tool("ld.lld-19"), "-shared", unlinked, "-o", output, *link_options)
    return output


class Tokens:
    """One wave on compute unit 0, SIMD 0, slot 0."""

    def __init__(self):
        self.value = self.size = self.time = 0

    def put(self, bits, value):
        self.value |= value << self.size
        self.size += bits

    def announce(self, number, address, size):
        fields = {2: address & 0xFFFFFFFF, 3: address >> 32, 1: size, 4: 0, 0: number << 2 | 2}
        for field, value in fields.items():
            self.global_register(USER_DATA_2, field << 8 | 4)
            self.global_register(USER_DATA_2, value)

    def launch(self, address):
        self.compute_register(PROGRAM_LOW, address >> 8 & 0xFFFFFFFF)
        self.compute_register(PROGRAM_HIGH, address >> 40)
        self.wait(100)
        self.start()

    def bytes(self):
        return self.value.to_bytes((self.size + 511) // 256 * 32 + self.extra_header, "little")


class Gfx9(Tokens):
    extra_header = 8

    def __init__(self):
        super().__init__()
        self.put(64, 4 << 13 | 0x11)

    def wait(self, cycles):
        self.time += cycles
        for done in range(0, cycles // 4, 255):
            self.put(16, min(cycles // 4 - done, 255) << 4)

    def global_register(self, number, value):
        self.put(64, value << 32 | number << 16 | 2)

    def compute_register(self, number, value):
        self.put(48, value << 16 | number << 9 | 5)

    def start(self):
        self.put(32, 64 << 22 | 1 << 18 | 3)

    def stall(self):
        self.put(32, 1 << 8 | 13)

    def issue(self, kind):
        """Gives the time of issue, as AMD counts it."""
        numbers = {"smem": 0, "salu": 1, "vmem": 2, "valu": 5, "lds": 6, "jump": 7, "taken": 12, "next": 13}
        if kind != "immediate":
            self.put(32, 2 << 8 | 13)
            self.put(16, numbers.get(kind, 15) << 11 | 10)
        if kind == "barrier":
            self.wait(8)
        if kind in ("immediate", "barrier"):
            self.put(32, 3 << 8 | 13)
            return self.time + 4
        return self.time

    def arrive(self, address):
        self.put(64, address >> 2 << 16 | 11)

    def shader_data(self, value):
        self.put(48, value << 16 | 12)

    def lose_tokens(self):
        self.put(16, 2 << 13)

    def end(self):
        self.issue("message")
        self.wait(4)
        self.put(16, 6)


class Rdna(Tokens):
    extra_header = 0

    def __init__(self, generation):
        super().__init__()
        self.gfx12 = generation == 12
        self.put(64, generation - 8 << 7 | 0x11)

    def timestamp(self, fields):
        self.put(64 if self.gfx12 else 48, fields | 1)

    def wait(self, cycles):
        self.time += cycles
        self.timestamp(cycles << 12)

    def clock(self, ticks):
        self.timestamp(ticks << 12 | 1 << (7 if self.gfx12 else 9))

    def global_register(self, number, value):
        self.put(64, value << 32 | number << 16 | 0b1001)

    def compute_register(self, number, value):
        self.global_register(number, value)
        self.value |= 1 << self.size - 64 + 15

    def start(self):
        self.put(32, 32 << 25 | 0b01100)

    def stall(self):
        """gfx11 reports it a cycle late."""
        self.put(24, 1 << 8 | (not self.gfx12) << 5 | 0b10100)
        self.time += not self.gfx12

    def issue(self, kind):
        numbers = {
            "salu": 0,
            "smem": 1,
            "taken": 3,
            "next": 4,
            "jump": 5,
            "message": 9,
            "vmem": 33,
            "lds": 41,
        }
        numbers["barrier"] = 122 if self.gfx12 else 19
        if kind == "valu":
            self.put(12, 0b011)
        elif kind == "immediate":
            self.put(12, 0b1101)
        else:
            self.put(20, numbers[kind] << (12 if self.gfx12 else 13) | 0b010)
        return self.time

    def arrive(self, address):
        self.put(72 if self.gfx12 else 64, address >> 2 << 16 | 0b0100001)

    def shader_data(self, value):
        self.put(56 if self.gfx12 else 52, value << (22 if self.gfx12 else 20) | 0b110)

    def lose_tokens(self):
        self.timestamp(1 << 8)

    def end(self):
        self.put(20, 0b10101)


def tokens_for(gpu):
    return Gfx9() if gpu.startswith("gfx9") else Rdna(int(gpu[3:5]))
