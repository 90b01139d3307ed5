"""BERT-base's encoder, in the operators that Transformers exports."""

import torch
from torch import nn

WIDTH, HEADS, LAYERS = 768, 12, 12


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.feed_forward = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(2))
        for parameter in self.norms.parameters():  # Or the exporter would share equal ones between layers.
            parameter.data += 0.05 * torch.randn(WIDTH)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        projections = (self.query, self.key, self.value)
        query, key, value = (linear(x).view(1, -1, HEADS, WIDTH // HEADS).transpose(1, 2) for linear in projections)
        weights = (query @ key.transpose(2, 3) / (WIDTH // HEADS) ** 0.5).softmax(-1)
        x = self.norms[0](x + self.mix((weights @ value).transpose(1, 2).reshape(1, -1, WIDTH)))
        return self.norms[1](x + self.feed_forward(x))


class Encoder(nn.Sequential):
    def __init__(self) -> None:
        super().__init__(*(Layer() for _ in range(LAYERS)))
