"""torchvision's networks with seeded weights, an input for each, and the output to expect."""

import copy
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
import torchvision
from torch import Tensor, nn

MODELS = ["resnet18", "mobilenet_v2", "resnet50"]


@dataclass
class Workload:
    name: str
    module: nn.Module
    image: Tensor  # [N, C, H, W]
    folder: Path  # For the files that the runtimes read.

    @cached_property
    def expected(self) -> np.ndarray:
        return np.array(copy.deepcopy(self.module).double()(self.image.double()).detach().numpy())

    @property
    def channels_last_image(self) -> np.ndarray:
        return np.ascontiguousarray(self.image.permute(0, 2, 3, 1).numpy())

    @cached_property
    def onnx_file(self) -> Path:
        path = self.folder / f"{self.name}.onnx"
        # The older exporter is deprecated, but needs no further package.
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(self.module, (self.image,), path, input_names=["x"], output_names=["y"], dynamo=False)
        return path


@torch.no_grad()
def seeded_network(name: str, folder: Path) -> Workload:
    """Batch norm's statistics come from a batch of inputs, so that activations neither vanish nor grow."""
    torch.manual_seed(0)
    module = torchvision.models.get_model(name)
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.weight.uniform_(0.5, 1.0)
            layer.bias.uniform_(0.0, 0.5)
            layer.momentum = 1.0
    module.train()(torch.randn(2, 3, 224, 224))
    return Workload(name, module.eval(), torch.randn(1, 3, 224, 224), folder)


def one_operation(folder: Path) -> Workload:
    """So little work that its time is the cost of calling a runtime."""
    return Workload("one_operation", nn.Sequential(nn.ReLU()).eval(), torch.ones(1, 1, 1, 1), folder)
