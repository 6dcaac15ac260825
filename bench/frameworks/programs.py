"""Small real programs that launch the same kernels at every run. Usage: programs.py NAME"""

import os
import sys
from typing import Any

STEPS = 20


def make_training() -> tuple[Any, Any]:
    import torch
    from torch import nn

    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(256, 512), nn.GELU(), nn.LayerNorm(512), nn.Linear(512, 10)).cuda()
    return model, torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)


def train(model: Any, optimizer: Any, batch: Any) -> None:
    optimizer.zero_grad()
    model(batch).square().mean().backward()
    optimizer.step()


def torch_eager(compiles: bool = False) -> None:
    import torch

    model, optimizer = make_training()
    if compiles:  # tuning by the clock would launch a different number of kernels each time
        model = torch.compile(model, options={"deterministic": True, "triton.autotune_pointwise": False})
    for _ in range(STEPS):
        train(model, optimizer, torch.randn(64, 256, device="cuda"))
    torch.cuda.synchronize()


def torch_compile() -> None:
    torch_eager(compiles=True)


def torch_graphs() -> None:
    import torch

    model, optimizer = make_training()
    batch, side = torch.randn(64, 256, device="cuda"), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            train(model, optimizer, batch)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph), torch.cuda.nvtx.range("captured"):
        train(model, optimizer, batch)
    for _ in range(STEPS):
        with torch.cuda.nvtx.range("replay"):
            graph.replay()
    torch.cuda.synchronize()


def torch_workers() -> None:
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    model, optimizer = make_training()
    loader = DataLoader(TensorDataset(torch.randn(64 * STEPS, 256)), 64, num_workers=2, pin_memory=True)
    for _ in range(2):
        for (batch,) in loader:
            train(model, optimizer, batch.cuda(non_blocking=True))
    torch.cuda.synchronize()


def triton_kernel() -> None:
    import torch
    from doubling import double

    values = torch.ones(1 << 20, device="cuda")
    for _ in range(STEPS):
        double[(1024,)](values, 1024)
    assert values[0].item() == 2**STEPS


def jax_gradient() -> None:
    os.environ |= {"XLA_FLAGS": "--xla_gpu_autotune_level=0", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    import jax
    import jax.numpy as jnp

    descend = jax.jit(lambda w, x: w - 0.01 * jax.grad(lambda w: jnp.tanh(x @ w).sum())(w))
    weights, batch = jnp.ones((256, 256)), jnp.ones((64, 256))
    for _ in range(STEPS):
        weights = descend(weights, batch)
    weights.block_until_ready()


def cupy_arrays() -> None:
    import cupy

    values = cupy.ones((512, 512), dtype="float32")
    for _ in range(STEPS):
        values = cupy.sin(values @ values) + 1
    values.get()


PROGRAMS = (torch_eager, torch_compile, torch_graphs, torch_workers, triton_kernel, jax_gradient, cupy_arrays)

if __name__ == "__main__":
    globals()[sys.argv[1]]()
