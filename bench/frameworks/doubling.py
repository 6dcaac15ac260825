"""A Triton kernel, which must be at a module's top level."""

import triton
import triton.language as tl


@triton.jit  # type: ignore[misc]
def double(values: tl.tensor, size: tl.constexpr) -> None:
    places = values + tl.program_id(0) * size + tl.arange(0, size)
    tl.store(places, 2 * tl.load(places))
