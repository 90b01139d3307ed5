"""Times Ingot's OpenCL back end beside PyTorch with cuDNN and graph replay, in the same precision on the same GPU.

Both sides get the same weights and inputs, and both are checked against PyTorch in float64 before they are timed.
A time is the wall clock round one run and its wait, with the data already on the device.

The peer of an 8-bit network is Ingot's own f16, and it must give the reference back end's integers exactly. A network
with open extents is also timed beside Ingot's own for the fixed shape.
"""

import argparse
import copy
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import decoder_peer
import numpy as np
import torch
import torchvision
from clblast_peer import Clblast
from layers_peer import LAYERS
from transformers_peer import Bert, Vit, weights_for_ingot

NETWORKS = ["resnet50:1", "resnet50:32", "resnet50:4:288", "resnet34:1", "resnet34:32"]
MOBILENETS = ["mobilenet_v2:1", "mobilenet_v2:32", "mobilenet_v2:4:160"]
TRANSFORMERS = ["bert:1:128", "bert:8:512", "vit:8", "convnext_tiny:8"]
MATMULS = ["matmul:1:4096:4096:4096", "matmul_t:96:197:64:197", "matmul:96:197:197:64"]
OTHER_SHAPES = ["bert:1:77:384:6", "bert:2:53:512:4", "bert:4:333:960:12", "bert:16:50:384:12"]
DECODERS = ["decoder:1:63", "decoder:1:1000", "decoder:1:63:24", "decoder:512:0"]
SLOW_LAYERS = ["max_pool:32:20:512:13", "conv:32:28:256:31:256", "matmul:1000000:4:4:4", "conv:32:56:128:3:32"]
WORKLOADS = [
    *NETWORKS,
    *MOBILENETS,
    *TRANSFORMERS,
    *(f"{name}/f16" for name in NETWORKS + MOBILENETS + TRANSFORMERS),
    *(f"{name}/{precision}" for name in OTHER_SHAPES for precision in ("f32", "f16")),
    *(f"{name}/f16" for name in DECODERS),
    *(f"{name}/{precision}/open" for name in TRANSFORMERS for precision in ("f32", "f16")),
    *(f"{name}/f16/open" for name in ("decoder:1:63", "decoder:512:0")),
    *SLOW_LAYERS,
    *(f"{name}/i8" for name in MOBILENETS),
    *MATMULS,
    *(f"{name}/portable" for name in ("resnet50:1", "resnet50:32", "mobilenet_v2:32", *MATMULS)),
]
# On the output's relative L2 error. TF32 or f16 would be over the first.
TOLERANCES = {"f32": 2e-5, "f16": 3e-3, "i8": 0.0}


@dataclass
class Case:
    """A workload's float64 result, and the forms of it that PyTorch can run, of which the fastest is the peer."""

    expected: torch.Tensor
    forms: list[Callable[[], torch.Tensor]]


def fold_batch_norms(module: torch.nn.Module) -> None:
    """In torchvision's models each batch norm is registered right after its convolution."""
    children = list(module.named_children())
    for (conv_name, conv), (norm_name, norm) in zip(children, children[1:], strict=False):  # noqa: RUF007
        if isinstance(conv, torch.nn.Conv2d) and isinstance(norm, torch.nn.BatchNorm2d):
            setattr(module, conv_name, torch.nn.utils.fuse_conv_bn_eval(conv, norm))
            setattr(module, norm_name, torch.nn.Identity())
    for _, child in children:
        fold_batch_norms(child)


def save_weights(model: torch.nn.Module, folder: Path) -> None:
    for key, value in weights_for_ingot(model).items():
        np.save(folder / f"{key}.npy", value.cpu().numpy())


def bert_case(sizes: list[int], dtype: torch.dtype, folder: Path) -> Case:
    with torch.device("cuda"):
        model = Bert(*sizes[2:]).eval()
        tokens = torch.randn(*sizes[:2], model.width)
    expected = copy.deepcopy(model).double()(tokens.double())
    save_weights(model, folder)
    np.save(folder / "input0.npy", tokens.cpu().numpy())
    model, tokens = model.to(dtype), tokens.to(dtype)
    return Case(expected, [lambda: model(tokens)])


def network_case(name: str, sizes: list[int], dtype: torch.dtype, folder: Path) -> Case:
    resolution = sizes[1] if len(sizes) > 1 else 224
    with torch.device("cuda"):
        model = (Vit(resolution) if name == "vit" else torchvision.models.get_model(name)).double()
    # One pass in training mode sets the batch norms' statistics, which keeps the activations near 1. Their shift
    # keeps most units active; without it a random network magnifies each rounding error some hundred times.
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            module.bias.fill_(1.0)
        if hasattr(module, "layer_scale"):  # It starts at 1e-6, which would hide ConvNeXt's blocks from the check.
            module.layer_scale.uniform_(0.5, 1.0)
    with torch.backends.cudnn.flags(enabled=False):
        model(torch.randn(8, 3, resolution, resolution).double().cuda())
        model = model.float().eval()
        image = torch.randn(sizes[0], 3, resolution, resolution).cuda()
        expected = copy.deepcopy(model).double()(image.double())
    save_weights(model, folder)
    np.save(folder / "input0.npy", image.permute(0, 2, 3, 1).contiguous().cpu().numpy())
    fold_batch_norms(model)
    model, image = model.to(dtype), image.to(dtype)
    model_last = copy.deepcopy(model).to(memory_format=torch.channels_last)
    image_last = image.contiguous(memory_format=torch.channels_last)
    return Case(expected, [lambda: model(image), lambda: model_last(image_last)])


def decoder_case(sizes: list[int], dtype: torch.dtype, folder: Path) -> Case:
    count, earlier, *heads = sizes
    if earlier % count != 0:
        sys.exit("a decoder's earlier tokens must be a multiple of those of its step")
    with torch.device("cuda"):
        stored, reals = decoder_peer.seeded_weights(*heads)
        tokens = torch.randint(0, decoder_peer.VOCABULARY, (earlier + count,), dtype=torch.int32)
    for name, value in (stored | {"input0": tokens[None, earlier:], "tokens": tokens}).items():
        np.save(folder / f"{name}.npy", value.cpu().numpy())
    expected = decoder_peer.last_step(reals, tokens, earlier, torch.float64)()
    return Case(expected, [decoder_peer.last_step(reals, tokens, earlier, dtype)])


def layer_case(name: str, sizes: list[int], dtype: torch.dtype, folder: Path) -> Case:
    with torch.device("cuda"):
        tensors, run = LAYERS[name](*sizes)
    for key, value in tensors.items():
        np.save(folder / f"{key}.npy", value.cpu().numpy())
    with torch.backends.cudnn.flags(enabled=False):
        expected = run(*(value.double() for value in tensors.values())).contiguous()
    operands = [value.to(dtype) for value in tensors.values()]
    return Case(expected, [lambda: run(*operands)])


def make_case(workload: str, precision: str, folder: Path) -> Case:
    name, *numbers = workload.split(":")
    sizes = [int(number) for number in numbers]
    dtype = torch.float32 if precision == "f32" else torch.float16
    folder.mkdir()
    torch.manual_seed(0)
    if name in LAYERS:
        case = layer_case(name, sizes, dtype, folder)
    elif name == "decoder":
        case = decoder_case(sizes, dtype, folder)
    elif name == "bert":
        case = bert_case(sizes, dtype, folder)
    else:
        case = network_case(name, sizes, dtype, folder)
    np.save(folder / "expected.npy", case.expected.float().cpu().numpy())
    return case


def require_close(who: str, error: float, precision: str) -> None:
    if not error <= TOLERANCES[precision]:
        sys.exit(f"{who} is wrong: its relative error is {error:.2g}")


class Peer:
    """One form of a workload, captured as a CUDA graph."""

    def __init__(self, form: Callable[[], torch.Tensor], expected: torch.Tensor, precision: str) -> None:
        stream = torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            form()  # cuDNN times its algorithms here.
        torch.cuda.synchronize()
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            self.output = form()
        self.graph.replay()
        self.error = float((self.output - expected).norm() / expected.norm())
        require_close("PyTorch", self.error, precision)

    def seconds(self, runs: int) -> float:
        times = []
        for _ in range(runs):
            start = time.perf_counter()
            self.graph.replay()
            torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        return statistics.median(times)


class Ingot:
    """A running bench_opencl_network."""

    def __init__(self, program: Path, workload: str, folder: Path, precision: str, configuration: str) -> None:
        self.name = f"Ingot on {workload} in {precision}"
        self.precision = precision
        command = [str(program), workload, str(folder), precision, configuration]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def read(self) -> str:
        assert self.process.stdout is not None
        line = self.process.stdout.readline()
        if not line:
            sys.exit(f"{self.name} failed")
        return line.rstrip("\n")

    def ask(self, command: str) -> str:
        print(command, file=self.process.stdin, flush=True)
        return self.read()

    def await_start(self) -> None:
        self.device = self.read()
        resident_error, host_error, self.launches, self.compiled, self.loaded, seconds = self.read().split()
        require_close(self.name, float(resident_error), self.precision)
        require_close(self.name, float(host_error), self.precision)
        self.error = float(resident_error)
        self.start_seconds = float(seconds)

    def seconds(self, runs: int) -> float:
        return float(self.ask(f"resident {runs}"))

    def profile(self) -> str:
        return "\n".join([self.ask("profile"), *iter(self.read, "")])

    def close(self) -> None:
        self.process.communicate()


@dataclass
class Row:
    """`other` is a second Ingot to compare with, if there is one."""

    label: str
    case: Case
    folder: Path
    ours: Ingot
    other: Ingot | None
    other_name: str


def start_row(program: Path, label: str, folder: Path, defaults: bool) -> Row:
    mode = next((mode for mode in ("portable", "open") if label.endswith(f"/{mode}")), "table")
    workload, _, precision = label.removesuffix(f"/{mode}").partition("/")
    precision = precision or "f32"
    if precision not in TOLERANCES:
        sys.exit(f"{label} must end in /f32, /f16 or /i8, or in none of them")
    case = make_case(workload, precision, folder)
    other, other_name = None, ""
    if precision == "i8":
        other, other_name = Ingot(program, workload, folder, "f16", "table"), "Ingot f16"
    elif mode == "open":
        other, other_name = Ingot(program, workload, folder, precision, "table"), "Ingot, fixed"
    elif defaults:
        other, other_name = Ingot(program, workload, folder, precision, "default"), "Ingot's default"
    return Row(label, case, folder, Ingot(program, workload, folder, precision, mode), other, other_name)


def race(peer: Peer | Ingot | Clblast, ours: Ingot, rounds: int) -> str:
    runs = max(5, min(100, int(0.04 / peer.seconds(3))))
    pairs = [(peer.seconds(runs), ours.seconds(runs)) for _ in range(rounds)]
    ratios = [theirs / own for theirs, own in pairs]
    peer_time, own_time = (statistics.median(times) for times in zip(*pairs, strict=True))
    return (
        f"{peer_time * 1e3:.3f} | {own_time * 1e3:.3f} "
        f"| {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    )


def print_row(row: Row, rounds: int) -> None:
    ours, case = row.ours, row.case

    def print_race(name: str, peer: Peer | Ingot | Clblast, error: float) -> None:
        times = race(peer, ours, rounds)
        rest = f"{float(ours.ask('host 15')) * 1e3:.3f} | {ours.launches} | {ours.error:.0e} / {error:.0e}"
        print(f"| {row.label} | {name} | {times} | {rest} |", flush=True)

    if ours.precision != "i8":
        forms = [Peer(form, case.expected, ours.precision) for form in case.forms]
        peer = min(forms, key=lambda candidate: candidate.seconds(9))
        print_race("PyTorch", peer, peer.error)
    if row.other is not None:
        print_race(row.other_name, row.other, row.other.error)
    if row.label.startswith("matmul") and row.label not in SLOW_LAYERS and ours.precision == "f32":
        left, right, expected = (np.load(row.folder / f"{name}.npy") for name in ("input0", "input1", "expected"))
        clblast = Clblast(left, right, row.label.startswith("matmul_t"))
        error = float(np.linalg.norm(clblast.output - expected) / np.linalg.norm(expected))
        require_close("CLBlast", error, "f32")
        print_race("CLBlast, untuned", clblast, error)


def print_starts(program: Path, row: Row, root: Path) -> None:
    """From opening the device to a network that can run, with new caches for Ingot and for NVIDIA's driver."""
    print(f"\nStarts of {row.label}:")
    for when, caches, mode in (("cold", "a", "table"), ("cold with builders", "b", "builders"), ("warm", "b", "table")):
        os.environ["INGOT_OPENCL_CACHE"] = str(root / caches / "ingot")
        os.environ["CUDA_CACHE_PATH"] = str(root / caches / "driver")
        start = Ingot(program, row.label.partition("/")[0], row.folder, row.ours.precision, mode)
        start.await_start()
        start.close()
        print(f"  {when}: {start.start_seconds:.2f} s, {start.compiled} programs compiled, {start.loaded} loaded")


def compare(program: Path, arguments: argparse.Namespace, root: Path) -> None:
    # All programs are built at once, and nothing is timed until all are ready.
    labels = enumerate(arguments.workloads)
    rows = [start_row(program, label, root / str(index), arguments.defaults) for index, label in labels]
    processes = [process for row in rows for process in (row.ours, row.other) if process is not None]
    for process in processes:
        process.await_start()
    first = rows[0].ours
    if not first.device.startswith(torch.cuda.get_device_name()):
        sys.exit(f"OpenCL ran on {first.device}, but PyTorch on {torch.cuda.get_device_name()}")
    print(f"{first.device}; PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}; times in ms\n")
    print("| Workload | Peer | Its time | Ingot | Speed-up | With host copies | Launches | Errors |")
    print("|---|---|---|---|---|---|---|---|")
    for row in rows:
        print_row(row, arguments.rounds)
    profiles = [f"\n{row.label}\n{row.ours.profile()}" for row in rows if arguments.profile]
    for process in processes:
        process.close()

    print_starts(program, rows[0], root)
    print(*profiles, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, required=True, help="the path of bench_opencl_network")
    parser.add_argument(
        "--workloads", nargs="+", default=WORKLOADS, help="each may end in /f16 or /i8, then in /portable or /open"
    )
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--profile", action="store_true", help="also print the time of each of Ingot's steps")
    parser.add_argument("--defaults", action="store_true", help="also time Ingot without its table")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device, so there is no peer to compare with")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    with tempfile.TemporaryDirectory() as root, torch.no_grad():
        compare(arguments.program.resolve(), arguments, Path(root))


if __name__ == "__main__":
    main()
