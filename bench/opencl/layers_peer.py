"""Single layers for PyTorch. Each gives its inputs and weights as Ingot takes them, and a function of those."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

Layer = tuple[dict[str, Tensor], Callable[..., Tensor]]


def matmul(batch: int, m: int, k: int, n: int) -> Layer:
    return {"input0": torch.randn(batch, m, k), "input1": torch.randn(batch, k, n)}, torch.matmul


def matmul_t(batch: int, m: int, k: int, n: int) -> Layer:
    return {"input0": torch.randn(batch, m, k), "input1": torch.randn(batch, n, k)}, lambda a, b: a @ b.mT


def conv(batch: int, side: int, channels: int, kernel: int, groups: int) -> Layer:
    def run(image: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.conv2d(image.movedim(3, 1), weight, bias, padding=kernel // 2, groups=groups).movedim(1, 3)

    return {
        "input0": torch.randn(batch, side, side, channels),
        "conv.weight": torch.randn(channels, channels // groups, kernel, kernel) / kernel,
        "conv.bias": torch.randn(channels),
    }, run


def max_pool(batch: int, side: int, channels: int, kernel: int) -> Layer:
    def run(image: Tensor) -> Tensor:
        return functional.max_pool2d(image.movedim(3, 1), kernel, 1, kernel // 2).movedim(1, 3)

    return {"input0": torch.randn(batch, side, side, channels)}, run


def attention(batch: int, heads: int, queries: int, keys: int, size: int, causal: bool = False) -> Layer:
    def run(*operands: Tensor) -> Tensor:
        by_heads = (operand.transpose(1, 2) for operand in operands)
        return functional.scaled_dot_product_attention(*by_heads, is_causal=causal).transpose(1, 2)

    lengths = enumerate((queries, keys, keys))
    return {f"input{i}": torch.randn(batch, length, heads, size) for i, length in lengths}, run


def causal(batch: int, heads: int, tokens: int, size: int) -> Layer:
    return attention(batch, heads, tokens, tokens, size, causal=True)


LAYERS: dict[str, Callable[..., Layer]] = {
    layer.__name__: layer for layer in (matmul, matmul_t, conv, max_pool, attention, causal)
}
