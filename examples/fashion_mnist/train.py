"""Trains the network of examples/models/fashion_net.hpp and writes its weights as safetensors.

Needs torch, numpy, safetensors and Debian's dataset-fashion-mnist. Fashion-MNIST is by Han Xiao, Kashif Rasul and
Roland Vollgraf of Zalando Research, under the MIT licence.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

BATCH_SIZE = 128


class Block(nn.Module):
    """A ResNet basic block that halves the resolution, with torchvision's weight names."""

    def __init__(self, input_channels: int, filters: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(input_channels, filters, 3, stride=2, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(filters)
        self.conv2 = nn.Conv2d(filters, filters, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(filters)
        self.downsample = nn.Sequential(
            nn.Conv2d(input_channels, filters, 1, stride=2, bias=False), nn.BatchNorm2d(filters)
        )

    def forward(self, x: Tensor) -> Tensor:
        y = torch.relu(self.bn1(self.conv1(x)))
        return torch.relu(self.bn2(self.conv2(y)) + self.downsample(x))


class FashionNet(nn.Module):
    """Maps 28 x 28 grey images with values in [0, 1] to ten logits."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 16, 3, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(16)
        self.layer1 = Block(16, 32)
        self.layer2 = Block(32, 64)
        self.fc = nn.Linear(64, 10)

    def forward(self, x: Tensor) -> Tensor:
        x = self.layer2(self.layer1(torch.relu(self.bn1(self.conv1(x)))))
        logits: Tensor = self.fc(x.mean((2, 3)))
        return logits


def load_split(folder: Path, split: str) -> tuple[Tensor, Tensor]:
    """Reads the images and labels of "train" or "t10k"."""
    images = np.frombuffer(
        gzip.decompress((folder / f"{split}-images-idx3-ubyte.gz").read_bytes()), np.uint8, offset=16
    )
    labels = np.frombuffer(gzip.decompress((folder / f"{split}-labels-idx1-ubyte.gz").read_bytes()), np.uint8, offset=8)
    return torch.tensor(images).reshape(-1, 1, 28, 28) / 255, torch.tensor(labels).long()


def train(network: FashionNet, images: Tensor, labels: Tensor, epochs: int) -> None:
    steps_per_epoch = len(images) // BATCH_SIZE
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=1e-2, total_steps=epochs * steps_per_epoch)
    network.train()
    for epoch in range(epochs):
        total_loss = 0.0
        for batch in torch.randperm(len(images)).split(BATCH_SIZE)[:steps_per_epoch]:
            mirrored = torch.rand(BATCH_SIZE, 1, 1, 1) < 0.5
            inputs = torch.where(mirrored, images[batch].flip(3), images[batch])
            loss = nn.functional.cross_entropy(network(inputs), labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total_loss += loss.item()
        print(f"epoch {epoch + 1}: loss {total_loss / steps_per_epoch:.4f}")


@torch.no_grad()
def accuracy(network: FashionNet, images: Tensor, labels: Tensor) -> float:
    network.eval()
    predictions = torch.cat([network(batch).argmax(1) for batch in images.split(BATCH_SIZE)])
    return float((predictions == labels).float().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("weights.safetensors"))
    parser.add_argument("--epochs", type=int, default=6)
    arguments = parser.parse_args()

    torch.manual_seed(0)
    network = FashionNet().to(memory_format=torch.channels_last)
    train(network, *load_split(arguments.data, "train"), arguments.epochs)
    print(f"test accuracy: {accuracy(network, *load_split(arguments.data, 't10k')):.2%}")
    save_file({name: tensor.contiguous() for name, tensor in network.state_dict().items()}, arguments.output)


if __name__ == "__main__":
    main()
