"""Trains a narrow model on a large batch, so that most kernels are bound by memory. Usage: [STEPS]"""

import sys

import torch
from torch import nn

WIDTH = 1024


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.widen = nn.Linear(WIDTH, 2 * WIDTH)
        self.narrow = nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        hidden = nn.functional.dropout(nn.functional.gelu(self.widen(self.norm(x))), 0.1)
        return x + self.narrow(hidden).softmax(-1) * x.sigmoid()


torch.manual_seed(0)
model = nn.Sequential(nn.Embedding(8192, WIDTH), Block(), Block(), nn.Linear(WIDTH, 4096)).cuda().bfloat16()
optimizer = torch.optim.AdamW(model.parameters())
tokens = torch.randint(4096, (32768,), device="cuda")
for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 120):
    with torch.cuda.nvtx.range("forward"):
        loss = nn.functional.cross_entropy(model(tokens), tokens)
    loss.backward()
    with torch.cuda.nvtx.range("update"):
        optimizer.step()
        optimizer.zero_grad()
torch.cuda.synchronize()
