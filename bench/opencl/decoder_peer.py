"""One step of a decoder of SmolLM2-135M's shape for PyTorch, with joined products and a static cache."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from torch.nn import functional

LAYERS, VOCABULARY = 30, 49152


def seeded_weights(heads: int = 9) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """As Ingot is given them, with the matrices in Q4_0, and as reals."""
    width, shared, hidden = 64 * heads, 64 * heads // 3, 512 * heads // 3
    stored = {"rates": 1e5 ** -torch.arange(0, 1, 1 / 32).reshape(1, 1, 32), "norm": torch.rand(width) + 0.5}
    stored |= {f"{i}.norm{which}": torch.rand(width) + 0.5 for i in range(LAYERS) for which in (1, 2)}
    reals = dict(stored)
    units = {
        "query": width,
        "key": shared,
        "value": shared,
        "output": width,
        "gate": hidden,
        "up": hidden,
        "down": width,
    }
    matrices = {"embedding": VOCABULARY} | {
        f"{i}.{name}": count for i in range(LAYERS) for name, count in units.items()
    }
    for name, rows in matrices.items():
        depth = hidden if name.endswith("down") else width
        codes = torch.randint(0, 16, (rows, depth // 32, 32), dtype=torch.uint8)
        size = 0.25 if name == "embedding" else 2**-8 * 3 / heads**0.5
        scales = (size * torch.randn(rows, depth // 32, 1).sign()).half()
        stored[name] = torch.cat([scales.view(torch.uint8), codes[..., :16] | codes[..., 16:] << 4], 2).flatten(1)
        reals[name] = ((codes.float() - 8) * scales).flatten(1)
    return stored, reals


def last_step(weights: Mapping[str, Tensor], tokens: Tensor, earlier: int, dtype: torch.dtype) -> Callable[[], Tensor]:
    """Fills a cache with the earlier tokens, and gives the step that takes the others."""
    width = len(weights["norm"])
    shared, hidden = width // 192, width // 3 * 8
    capacity = -(-len(tokens) // 128) * 128
    w = {name: value.to(dtype) for name, value in weights.items()}
    for i in range(LAYERS):
        w[f"{i}.qkv"] = torch.cat([w[f"{i}.{name}"] for name in ("query", "key", "value")])
        w[f"{i}.both"] = torch.cat([w[f"{i}.gate"], w[f"{i}.up"]])
    cache = torch.zeros(LAYERS, 2, 1, shared, capacity, 64, dtype=dtype, device=tokens.device)
    places = torch.arange(capacity, device=tokens.device)

    def step(first: int, end: int) -> Tensor:
        positions = places[first:end]
        angles = positions[:, None] * weights["rates"][0].double()
        cosines, sines = (
            torch.cat([angles.cos()] * 2, 1).to(dtype),
            torch.cat([-angles.sin(), angles.sin()], 1).to(dtype),
        )
        mask = torch.where(places <= positions[:, None], 0, -torch.inf).to(dtype)
        x = w["embedding"][tokens[None, first:end]]
        for i in range(LAYERS):
            y = functional.linear(functional.rms_norm(x, [width], w[f"{i}.norm1"], 1e-5), w[f"{i}.qkv"])
            heads = y.unflatten(2, (-1, 64)).transpose(1, 2)
            turned = torch.addcmul(heads[:, :-shared] * cosines, heads[:, :-shared].roll(32, 3), sines)
            cache[i, 0].index_copy_(2, positions, turned[:, -shared:])
            cache[i, 1].index_copy_(2, positions, heads[:, -shared:])
            # The heads that share keys go as further queries, which lets the fused kernel take a mask.
            queries = turned[:, :-shared].reshape(1, shared, -1, 64)
            y = functional.scaled_dot_product_attention(
                queries, *cache[i], mask.repeat(3, 1) if len(mask) > 1 else mask
            )
            x = x + functional.linear(y.reshape(1, 3 * shared, -1, 64).transpose(1, 2).flatten(2), w[f"{i}.output"])
            y = functional.linear(functional.rms_norm(x, [width], w[f"{i}.norm2"], 1e-5), w[f"{i}.both"])
            x = x + functional.linear(functional.silu(y[..., :hidden]) * y[..., hidden:], w[f"{i}.down"])
        return functional.linear(functional.rms_norm(x, [width], w["norm"], 1e-5), w["embedding"])

    if earlier > 0:
        step(0, earlier)
    return lambda: step(earlier, len(tokens))
