"""The models to time. Each is a folder as in ../shared/models: a model file, and a case with inputs and outputs."""

import copy
import shutil
import warnings
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import wide

if TYPE_CHECKING:
    import torch

SEEDED = ["resnet18", "resnet50", "mobilenet_v2"]
SUITES = {
    "f32": ["resnet8_f32", "vww_f32", "blazeface_f16", "yunet_f32", "super_resolution_f32", *SEEDED],
    "8-bit": ["resnet8_i8", "kws_i8", "mobilenet_v2_i8", "mobilenet_v1_025_u8", "deeplabv3_u8"],
    "transformers": ["minilm_16", "minilm_128", "vit_b_16"],
    "overhead": ["mnist_f32", "micro_speech_i8"],
    "server": ["bert_base", "resnet50_i8", "bert_base_i8"],
    "wide": wide.MODELS,
}
MODELS = [name for names in SUITES.values() for name in names]
USUAL = [name for name in MODELS if name not in SUITES["server"] + SUITES["wide"]]


@dataclass
class Workload:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def is_quantised(self) -> bool:
        return self.name.endswith(("_i8", "_u8"))

    @property
    def model(self) -> Path:
        """The file that Ingot reads. A seeded network is also there as TFLite, for LiteRT."""
        return self.file("onnx") or self.folder / "model.tflite"

    def file(self, suffix: str) -> Path | None:
        path = self.folder / f"model.{suffix}"
        return path if path.exists() else None

    def tensors(self, kind: str) -> list[Path]:
        """The files of the last case, which is the real one where there are two."""
        return numbered(max(self.folder.glob("case*")), kind)

    def inputs(self) -> list[np.ndarray]:
        return [np.load(path) for path in self.tensors("input")]

    def shape_options(self) -> list[str]:
        """What `ingot` needs besides the file, where that leaves an extent open."""
        if not self.name.startswith("minilm"):
            return []
        tokens = self.inputs()[0].shape[1]
        return [f"--shape={name}=1x{tokens}" for name in ("input_ids", "attention_mask", "token_type_ids")]


def numbered(folder: Path, kind: str) -> list[Path]:
    return [folder / f"{kind}_{index}.npy" for index in range(len(list(folder.glob(f"{kind}_*.npy"))))]


def save_case(folder: Path, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
    (folder / "case0").mkdir(exist_ok=True)
    for kind, values in (("input", inputs), ("output", outputs)):
        for index, value in enumerate(values):
            np.save(folder / "case0" / f"{kind}_{index}.npy", value)


def export(module: "torch.nn.Module", image: "torch.Tensor", folder: Path, with_tflite: bool) -> None:
    """The expected output comes from PyTorch in double precision."""
    import torch

    dynamo = folder.name in wide.MODELS and wide.uses_dynamo(folder.name)
    options = {"input_names": ["input"], "dynamo": dynamo, "external_data": False, "verbose": False}
    with warnings.catch_warnings(action="ignore"):  # The older exporter is deprecated, but most files come from it.
        torch.onnx.export(module, (image,), folder / "model.onnx", **options)
    if with_tflite and find_spec("ai_edge_litert"):
        from tflite_export import to_tflite

        (folder / "model.tflite").write_bytes(to_tflite(module, image))
    with torch.no_grad():
        expected = copy.deepcopy(module).double()(image.double() if image.is_floating_point() else image).float()
    save_case(folder, [image.numpy()], [expected.numpy()])


def make_seeded(folder: Path) -> None:
    """Batch norm's statistics come from a batch of inputs, so that activations neither vanish nor grow."""
    import torch
    import torchvision

    torch.manual_seed(0)
    if folder.name in wide.MODELS:
        module, value = wide.build(folder.name)
    else:
        module, value = torchvision.models.get_model(folder.name), None
    shape = (3, 224, 224) if value is None else value.shape[1:]
    with torch.no_grad():
        for parameter in module.parameters():
            if not parameter.any():
                parameter.normal_(0, 0.05)
        norms = [layer for layer in module.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
        for layer in norms:
            layer.weight.uniform_(0.5, 1.0)
            layer.bias.uniform_(0.0, 0.5)
            layer.momentum = 1.0
        if norms:
            module.train()(torch.randn(2 if value is None else 8, *shape))  # Some have a norm after their last pool.
    export(module.eval(), torch.randn(1, *shape) if value is None else value, folder, folder.name in SEEDED)


def run_unoptimised(path: Path, inputs: list[np.ndarray]) -> list[np.ndarray]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    feed = {port.name: value for port, value in zip(session.get_inputs(), inputs, strict=True)}
    return list(session.run(None, feed))


def make_minilm(folder: Path) -> None:
    """The expected output comes from ONNX Runtime with its optimisations off."""
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), folder / "model.onnx")
    tokens = np.random.default_rng(0).integers(1000, 30000, (1, int(folder.name.split("_")[1])))
    inputs = [tokens, np.ones_like(tokens), np.zeros_like(tokens)]
    save_case(folder, inputs, run_unoptimised(folder / "model.onnx", inputs))


def make_bert(folder: Path) -> None:
    """BERT-base's twelve encoder layers, on the embeddings of 128 tokens."""
    import torch
    from bert import Encoder

    torch.manual_seed(0)
    export(Encoder().eval(), torch.randn(1, 128, 768), folder, False)


def make_quantised(folder: Path) -> None:
    """A float model's products in 8 bits, by ONNX Runtime's quantiser. The expected output is ONNX Runtime's too."""
    from onnxruntime import quantization

    source = find(folder.name.removesuffix("_i8"), folder.parent, folder.parent)
    assert source
    inputs = source.inputs()

    class Samples(quantization.CalibrationDataReader):
        feeds = iter([{"input": inputs[0]}])

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.feeds, None)

    # A transformer's sums, norms and softmax lose too much in 8 bits, so they are left in float.
    is_transformer = folder.name.startswith("bert")
    quantization.quantize_static(
        source.model,
        folder / "model.onnx",
        Samples(),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        op_types_to_quantize=["MatMul"] if is_transformer else None,
        nodes_to_exclude=products_of_activations(source.model),
        extra_options={"OpTypesToExcludeOutputQuantization": ["MatMul"] if is_transformer else []},
    )
    save_case(folder, inputs, run_unoptimised(folder / "model.onnx", inputs))


def products_of_activations(path: Path) -> list[str]:
    import onnx

    graph = onnx.load(path).graph
    weights = {tensor.name for tensor in graph.initializer}
    return [node.name for node in graph.node if node.op_type == "MatMul" and node.input[1] not in weights]


def find(name: str, shared: Path, made: Path) -> Workload | None:
    """A model from the shared data, or one that is exported or downloaded into `made` the first time."""
    if name not in SEEDED + SUITES["transformers"] + SUITES["server"] + SUITES["wide"]:
        return Workload(shared / name) if (shared / name).is_dir() else None
    folder = made / name
    if not (folder / "case0/output_0.npy").exists():
        folder.mkdir(parents=True, exist_ok=True)
        makers = {"minilm": make_minilm, "bert": make_bert}
        (make_quantised if name.endswith("_i8") else makers.get(name.split("_")[0], make_seeded))(folder)
    return Workload(folder)


def find_all(models_and_suites: list[str], shared: Path, made: Path) -> list[Workload]:
    found = []
    for name in dict.fromkeys(name for key in models_and_suites for name in SUITES.get(key, [key])):
        if workload := find(name, shared, made):
            found.append(workload)
        else:
            print(f"- {name} is left out, as {shared} does not hold it")
    return found


def one_operation(made: Path) -> Workload:
    """So little work that its time is the cost of calling a runtime."""
    folder = made / "one_operation"
    if not (folder / "case0/output_0.npy").exists():
        import torch

        folder.mkdir(parents=True, exist_ok=True)
        export(torch.nn.Sequential(torch.nn.ReLU()).eval(), torch.ones(1, 1, 1, 1), folder, True)
    return Workload(folder)
