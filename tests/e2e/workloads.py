"""Made-up workloads on a model of an H100 and its host, whose every time is known."""

import struct

from traces import GPU, TO_HOST, WAITS, TraceBuilder

US, MS = 1000, 1000_000
MULTIPROCESSORS = 132
PEAK_BYTES_PER_NS = 5120 / 8 * 2 * 2.619
PEAK_FP32_PER_NS = MULTIPROCESSORS * 256 * 1.98


class Model:
    """One host thread and one stream. Work starts once it is launched and the stream is free."""

    def __init__(self, made=None, **process):
        self.made = (made or TraceBuilder()).process(**process)
        self.made.put("agent", "Test H100", id=GPU, type=2, node=2, multiprocessors=MULTIPROCESSORS)
        self.host = self.device = MS
        self.within = {}

    def think(self, ns):
        self.host += ns

    def submit(self, call, ns, blocks=False):
        start = max(self.device, self.host + 2 * US)
        self.device = start + int(ns)
        returned = self.device + US if blocks else self.host + 2 * US
        correlation = self.made.call(call, self.host, returned)
        self.host = returned
        return start, self.device, {"correlation": correlation, **self.within}

    def kernel(self, name, ns, workgroups=4096, size=256, registers=32, counters=None, **fields):
        start, end, place = self.submit("cuLaunchKernel", ns)
        symbol = self.made.define("symbol", name, vgprs=registers)
        shape = {"grid_x": workgroups * size, "workgroup_x": size, "thread": self.made.pid}
        self.made.event("kernel", start, end, symbol=symbol, agent=GPU, stream=1, **shape, **place, **fields)
        for counter, value in (counters or {}).items():
            (bits,) = struct.unpack("Q", struct.pack("d", value))
            counted = {"counter": self.made.define("counter", counter), "symbol": symbol, "agent": GPU}
            self.made.event("count", start, end, value=bits, method=1, **counted)

    def copy(self, direction, size, ns, blocks=False, **fields):
        call = "cuMemcpyDtoH" if direction == TO_HOST else "cuMemcpyHtoD"
        start, end, place = self.submit(call, ns, blocks)
        self.made.copy(direction, size, start, end, **place, **fields)

    def wait(self):
        end = max(self.host, self.device) + US
        self.made.call("cuStreamSynchronize", self.host, end, role=WAITS)
        self.host = end

    def range(self, name, body):
        outer, self.within = self.within, self.made.range(name, self.host, within=self.within)
        body(self)
        self.made.put("range_close", correlation=self.within["range"], end=self.host)
        self.within = outer

    def steps(self, body, count=20, name="step"):
        for number in range(count):
            self.range(name.format(number), body)
        return self

    def write(self, folder, name="made"):
        return self.made.write(folder, name)


def counters(ns, memory=0.1, arithmetic=0.1, matrix=0, occupancy=0.8):
    """For a launch of that length at those shares of the peaks."""
    moved = memory * PEAK_BYTES_PER_NS * ns
    return {
        "dram_read_bytes": moved * 0.75,
        "dram_write_bytes": moved * 0.25,
        "flops_fp32": arithmetic * PEAK_FP32_PER_NS * ns,
        "matrix_busy": 100 * matrix,
        "occupancy": 100 * occupancy,
    }
