"""Checks `ingot run` against ONNX Runtime on models that today's PyTorch exports, and on a published encoder.

    exported_models.py FOLDER --program build/ingot [--backend cpu] [--models resnet50 minilm ...]

Models that FOLDER lacks are exported (with seeded weights) or downloaded first. Without --program that is all it does.
It needs torch, torchvision, onnxscript, onnxruntime and huggingface_hub.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ARCHITECTURES = ["resnet50", "mobilenet_v3_large", "efficientnet_b0", "convnext_tiny", "vit_b_16"]
MODELS = [*ARCHITECTURES, "minilm", *(f"{name}_torchscript" for name in ARCHITECTURES)]
TOLERANCE = 1e-4


def seeded_network(architecture):
    """A network in which every layer matters: the usual initial values zero or shrink whole branches."""
    import torch
    import torchvision

    torch.manual_seed(0)
    network = torchvision.models.get_model(architecture)
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            if "layer_scale" in name:
                parameter.uniform_(0.1, 0.5)
            elif not parameter.any():
                parameter.normal_(0, 0.05)
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
        network.train()(torch.randn(2, 3, 224, 224))  # Sets the statistics, so that activations stay near 1.
    return network.eval()


def export(name, path):
    import torch

    image = np.random.default_rng(0).standard_normal((1, 3, 224, 224), dtype=np.float32)
    network = seeded_network(name.removesuffix("_torchscript"))
    torch.onnx.export(network, (torch.from_numpy(image),), path, dynamo=not name.endswith("_torchscript"))
    return [image]


def download_minilm(path):
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    tokens = np.random.default_rng(0).integers(1000, 30000, (1, 128))
    mask = (np.arange(128) < 100).astype(np.int64)[None]
    return [tokens, mask, np.zeros_like(tokens)]


def prepare(name, folder):
    import onnxruntime

    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "model.onnx"
    inputs = download_minilm(path) if name == "minilm" else export(name, path)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    outputs = session.run(None, {port.name: value for port, value in zip(session.get_inputs(), inputs, strict=True)})
    (folder / "case0").mkdir(exist_ok=True)
    for kind, values in (("input", inputs), ("output", outputs)):
        for index, value in enumerate(values):
            np.save(folder / "case0" / f"{kind}_{index}.npy", value)


def relative_error(program, backend, folder):
    """The largest relative L2 error of any output."""
    with tempfile.TemporaryDirectory() as results:
        command = [program, "run", folder / "model.onnx", "--backend", backend, "--output-dir", results]
        for path in sorted(folder.glob("case0/input_*.npy")):
            command += ["--input", path]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        errors = []
        for path in folder.glob("case0/output_*.npy"):
            expected, actual = np.load(path), np.load(Path(results) / path.name)
            alike = (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
            errors.append(np.linalg.norm(actual - expected) / np.linalg.norm(expected) if alike else np.inf)
        return np.max(errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--program", type=Path)
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    arguments = parser.parse_args()
    agree = True
    for name in arguments.models:
        folder = arguments.folder / name
        if not (folder / "case0/output_0.npy").exists():
            prepare(name, folder)
        if arguments.program:
            error = relative_error(arguments.program, arguments.backend, folder)
            print(f"{name:32} {error:.1e} {'ok' if error <= TOLERANCE else 'DIFFERS'}", flush=True)
            agree &= bool(error <= TOLERANCE)
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
