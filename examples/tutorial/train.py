"""Trains a small classifier of clips on made-up data, with two common slow-downs that --mended removes.

docs/tutorial.md finds them with wavetap. It needs PyTorch and a GPU.
"""

import argparse
import itertools
import time

import torch
from torch import Tensor, nn
from torch.cuda import nvtx

DEVICE = "cuda"
BATCH, FRAMES, FEATURES, WIDTH, CLASSES = 512, 64, 768, 1024, 10


def make_batches(count: int) -> list[tuple[Tensor, Tensor]]:
    """Stands in for a DataLoader. Each clip is its class's pattern under noise."""
    patterns = 0.1 * torch.randn(CLASSES, 1, FEATURES)
    labels = [torch.randint(CLASSES, (BATCH,)) for _ in range(count)]
    return [(torch.randn(BATCH, FRAMES, FEATURES).add_(patterns[each]), each) for each in labels]


def train(steps: int, mended: bool) -> None:
    batches = make_batches(4)
    if mended:
        batches = [(clips.pin_memory(), labels.pin_memory()) for clips, labels in batches]

    encoder = nn.Sequential(
        nn.Linear(FEATURES, WIDTH),
        nn.GELU(),
        nn.Linear(WIDTH, WIDTH),
        nn.GELU(),
        nn.Linear(WIDTH, WIDTH),
        nn.GELU(),
    ).to(DEVICE)
    head = nn.Linear(WIDTH, CLASSES).to(DEVICE)
    optimizer = torch.optim.Adam([*encoder.parameters(), *head.parameters()])
    correct = torch.zeros(CLASSES, dtype=torch.long, device=DEVICE) if mended else [0] * CLASSES

    start = time.perf_counter()
    for host_clips, host_labels in itertools.islice(itertools.cycle(batches), steps):
        with nvtx.range("step"):
            with nvtx.range("load"):
                clips = host_clips.to(DEVICE, non_blocking=mended)
                labels = host_labels.to(DEVICE, non_blocking=mended)
            with nvtx.range("forward"):
                scores = head(encoder(clips).mean(dim=1))
                loss = nn.functional.cross_entropy(scores, labels)
            with nvtx.range("backward"):
                loss.backward()
                optimizer.step()
                optimizer.zero_grad()
            with nvtx.range("accuracy"):
                hits = scores.argmax(dim=1) == labels
                if isinstance(correct, Tensor):
                    correct.index_add_(0, labels, hits.long())
                else:
                    for label, hit in zip(host_labels.tolist(), hits, strict=True):
                        correct[label] += hit.item()

    by_class = torch.as_tensor(correct).tolist()
    print(f"{steps} steps in {time.perf_counter() - start:.2f} s; correct by class: {by_class}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mended", action="store_true", help="pin the batches, and count on the GPU")
    parser.add_argument("--steps", type=int, default=40)
    options = parser.parse_args()
    torch.manual_seed(0)
    train(options.steps, options.mended)
