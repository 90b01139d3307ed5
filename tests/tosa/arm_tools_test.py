"""Judges the TOSA that Ingot writes and reads by Arm's reference model, serializer and converter.

INGOT names the program, TOSA_TEST the program of tosa_test.cpp, and INGOT_SHARED_DATA the folder with models/.
"""

import contextlib
import ctypes
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import ml_dtypes
import numpy as np
from tosa_tools import tosa_reference_model
from tosa_tools import tosa_serializer as ts

PROGRAM = os.environ["INGOT"]
MODELS = Path(os.environ["INGOT_SHARED_DATA"]) / "models"
TOOLS = Path(sys.executable).parent
RANDOM = np.random.default_rng(1)
TYPES = {"bool": "BOOL", "int8": "INT8", "int16": "INT16", "int32": "INT32", "int64": "INT48", "float32": "FP32"}
PROPAGATE, IGNORE = ts.NanPropagationMode.PROPAGATE, ts.NanPropagationMode.IGNORE


def call(*words, **options):
    finished = subprocess.run(words, capture_output=True, text=True, **options)
    if finished.returncode != 0:
        raise AssertionError(f"{words}: {finished.stdout}{finished.stderr}")


def load(folder, stem):
    files = sorted(folder.glob(f"{stem}_*.npy"), key=lambda file: int(file.name.split(".")[0].split("_")[-1]))
    return [np.load(file).astype(ml_dtypes.bfloat16) if ".bf16" in file.name else np.load(file) for file in files]


@contextlib.contextmanager
def silenced_stdout():
    """The reference model says of each file that version 1.0 is older than its own."""
    sys.stdout.flush()
    saved = os.dup(1)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)


def run_reference_model(file, inputs, like):
    """The outputs, in the types and shapes of `like`. TOSA has i32 for i64, and signed bytes for unsigned ones."""
    views = {"uint8": np.int8, "bfloat16": np.uint16}
    inputs = [np.array(x.view(views.get(x.dtype.name, x.dtype)), order="C") for x in inputs]
    with silenced_stdout():
        outputs, status = tosa_reference_model.run(file.read_bytes(), inputs, tosa_level="EIGHTK")
    if status != tosa_reference_model.GraphStatus.TOSA_VALID:
        raise AssertionError(f"the reference model answers {status}")
    types = [np.int32 if y.dtype == np.int64 else y.dtype for y in like]
    return [
        np.frombuffer(x.tobytes(), dtype).reshape(y.shape) for x, y, dtype in zip(outputs, like, types, strict=True)
    ]


def run_ingot(model, inputs, folder, backend="cpu"):
    results = Path(tempfile.mkdtemp(dir=folder))
    options = []
    for index, values in enumerate(inputs):
        np.save(results / f"input_{index}.npy", values)
        options += ["--input", results / f"input_{index}.npy"]
    call(PROGRAM, "run", model, "--backend", backend, "--output-dir", results, *options)
    return load(results, "output")


def assert_elements_agree(actual, expected, steps=0):
    for x, y in zip(actual, expected, strict=True):
        tolerances = {"rtol": 0, "atol": steps} if y.dtype.kind in "biu" else {"rtol": 1e-4, "atol": 1e-5}
        np.testing.assert_allclose(x.astype(np.float64), y.astype(np.float64), **tolerances, strict=True)


def assert_models_agree(name, actual, expected):
    """Integers must be equal, and reals within a relative L2 error of 1e-4."""
    errors = [
        np.linalg.norm(x.astype(np.float64) - y) / np.linalg.norm(y.astype(np.float64))
        for x, y in zip(actual, expected, strict=True)
    ]
    print(f"{name}: {max(errors):.1e}", flush=True)
    for error, x, y in zip(errors, actual, expected, strict=True):
        if x.dtype != y.dtype or not error <= (1e-4 if y.dtype.kind == "f" else 0):
            raise AssertionError(f"{name}: {x.dtype} for {y.dtype}, with a relative error of {error}")


def integers(dtype, *shape, reach=None):
    limits = np.iinfo(dtype)
    low, high = (limits.min, limits.max) if reach is None else (-reach, reach)
    return RANDOM.integers(low, high, shape, dtype, endpoint=True)


def reals(*shape, nans=0):
    return np.where(RANDOM.random(shape) < nans, np.nan, RANDOM.normal(size=shape)).astype(np.float32)


def one(value, dtype=np.int8):
    return np.array([value], dtype)


class Serialized:
    """A graph for Arm's serializer. An operand is a tensor, an array for a constant, or a tuple for a shape."""

    def __init__(self):
        self.serializer = ts.TosaSerializer("", targetMajor=1, targetMinor=0, targetDraft=False)
        self.inputs, self.outputs = [], []

    def input(self, values):
        self.inputs.append(values)
        return self.serializer.addPlaceholder(values.shape, getattr(ts.DType, TYPES[values.dtype.name]))

    def operand(self, given):
        if isinstance(given, tuple):
            return self.serializer.addConst([len(given)], ts.DType.SHAPE, np.array(given, np.int64))
        if isinstance(given, np.ndarray):
            return self.serializer.addConst(given.shape, getattr(ts.DType, TYPES[given.dtype.name]), given)
        return given

    def add(self, name, operands, dtype, shape, *attributes, output=True):
        names = [self.operand(given).name for given in operands]
        add_tensor = self.serializer.addOutput if output else self.serializer.addIntermediate
        result = add_tensor(shape, getattr(ts.DType, TYPES[np.dtype(dtype).name]))
        table = ts.TosaSerializerAttribute()
        table.setAttribute(getattr(ts.Op, name), *attributes)
        self.serializer.addOperator(getattr(ts.Op, name), names, [result.name], table)
        if output:
            self.outputs.append((name, np.empty(shape, dtype)))
        return result

    def rescale(self, x, shape, rounding, shifts, zeros, scale32=True, output=True):
        """`zeros` are the zero points, and give the types of the input and the output."""
        low, dtype = (2**30, np.int32) if scale32 else (2**14, np.int16)
        operands = [x, RANDOM.integers(low, 2 * low, len(shifts), dtype), np.array(shifts, np.int8), *zeros]
        attributes = [scale32, getattr(ts.RoundingMode, rounding), len(shifts) > 1, False, False]
        return self.add("RESCALE", operands, zeros[1].dtype, shape, *attributes, output=output)


def add_rescalings(graph):
    shape = (50, 4)
    sums, bytes_ = graph.input(integers(np.int32, *shape, reach=900)), graph.input(integers(np.int8, *shape))
    for rounding in ["SINGLE_ROUND", "DOUBLE_ROUND", "INEXACT_ROUND"]:
        graph.rescale(sums, shape, rounding, [30, 32, 33, 35], [one(0, np.int32), one(-9)])
        graph.rescale(sums, shape, rounding, [24], [one(0, np.int32), one(0, np.int16)])
        graph.rescale(bytes_, shape, rounding, [33], [one(5), one(0, np.int32)])
    graph.rescale(sums, shape, "SINGLE_ROUND", [17], [one(0, np.int32), one(3)], scale32=False)
    graph.add("TABLE", [bytes_, integers(np.int8, 256)], np.int8, shape)
    words = graph.input(integers(np.int16, *shape))
    graph.add("TABLE", [words, integers(np.int16, 513, reach=16000)], np.int32, shape)
    graph.add("CLAMP", [bytes_], np.int8, shape, [256 - 20], [90], PROPAGATE)


def add_integer_windows(graph):
    image, words = graph.input(integers(np.int8, 2, 7, 5, 3)), graph.input(integers(np.int16, 2, 7, 5, 3))
    sums, no_zero = ts.DType.INT32, one(0, np.int16)
    for rounding in ["SINGLE_ROUND", "DOUBLE_ROUND"]:
        operands = [image, integers(np.int8, 4, 3, 2, 3), integers(np.int32, 4, reach=999), one(-7), one(3)]
        x = graph.add(
            "CONV2D", operands, np.int32, (2, 4, 5, 4), [1, 1, 2, 0], [2, 1], [1, 2], False, sums, output=False
        )
        graph.rescale(x, (2, 4, 5, 4), rounding, [39, 40, 41, 40], [one(0, np.int32), one(11)])
    operands = [words, integers(np.int8, 2, 1, 1, 3), np.array([-5, 70000], np.int64), no_zero, one(0)]
    x = graph.add(
        "CONV2D", operands, np.int64, (2, 7, 5, 2), [0] * 4, [1, 1], [1, 1], False, ts.DType.INT48, output=False
    )
    graph.rescale(x, (2, 7, 5, 2), "SINGLE_ROUND", [22], [one(0, np.int64), no_zero], scale32=False)
    operands = [image, integers(np.int8, 2, 2, 3, 2), one(40, np.int32), one(1), one(-2)]
    graph.add("DEPTHWISE_CONV2D", operands, np.int32, (2, 6, 4, 6), [0] * 4, [1, 1], [1, 1], False, sums)
    operands = [image, integers(np.int8, 2, 3, 2, 3), integers(np.int32, 2, reach=99), one(9), one(4)]
    graph.add("TRANSPOSE_CONV2D", operands, np.int32, (2, 17, 15, 2), [3, -1, -1, 2], [2, 3], False, sums)
    matrices = [graph.input(integers(np.int8, 2, 3, 5)), graph.input(integers(np.int8, 2, 5, 4))]
    graph.add("MATMUL", [*matrices, one(6), one(-3)], np.int32, (2, 3, 4))
    window = [[3, 2], [2, 1], [1, 1, 0, 1]]
    for zeros in [(0, 0), (-128, -128), (12, -30)]:
        graph.add("AVG_POOL2D", [image, *map(one, zeros)], np.int8, (2, 4, 5, 3), *window, sums)
    graph.add("AVG_POOL2D", [words, no_zero, no_zero], np.int16, (2, 4, 5, 3), *window, sums)
    graph.add("MAX_POOL2D", [words], np.int16, (2, 4, 5, 3), *window, PROPAGATE)
    grid = [(5, 2, 3, 4), (-1, 1), (1, 1)]
    graph.add("RESIZE", [image, *grid], np.int32, (2, 17, 4, 3), ts.ResizeMode.BILINEAR)
    graph.add("RESIZE", [image, *grid], np.int8, (2, 17, 4, 3), ts.ResizeMode.NEAREST)
    graph.add("RESIZE", [graph.input(reals(2, 7, 5, 3)), *grid], np.float32, (2, 17, 4, 3), ts.ResizeMode.BILINEAR)


def add_integer_arithmetic(graph):
    shape = (6, 32)
    x = graph.input(integers(np.int32, *shape) >> RANDOM.integers(0, 32, shape, np.int32))
    bytes_, amounts = graph.input(integers(np.int8, *shape)), np.arange(32, dtype=np.int32)[None]
    graph.add("CLZ", [x], np.int32, shape)
    graph.add("LOGICAL_RIGHT_SHIFT", [x, amounts], np.int32, shape)
    graph.add("LOGICAL_RIGHT_SHIFT", [bytes_, (amounts % 8).astype(np.int8)], np.int8, shape)
    graph.add("ARITHMETIC_RIGHT_SHIFT", [x, amounts], np.int32, shape, True)
    graph.add("MUL", [x, integers(np.int32, *shape), one(31)], np.int32, shape)
    graph.add("MUL", [bytes_, integers(np.int8, 6, 1), one(0)], np.int32, shape)
    graph.add("NEGATE", [bytes_, one(20), one(-5)], np.int8, shape)
    graph.add("PAD", [x, (1, 0, 0, 2), one(2**30 + 1, np.int32)], np.int32, (7, 34))
    places = np.array([[3, 0], [1, 2]], np.int32)
    graph.add(
        "SCATTER", [graph.input(integers(np.int8, 2, 4, 3)), places, integers(np.int8, 2, 2, 3)], np.int8, (2, 4, 3)
    )


def add_real_operators(graph):
    shape = (1, 6, 6, 4)
    x, y = graph.input(reals(*shape, nans=0.6)), graph.input(reals(*shape, nans=0.3))
    for mode in [PROPAGATE, IGNORE]:
        graph.add("MAXIMUM", [x, y], np.float32, shape, mode)
        graph.add("REDUCE_MIN", [x], np.float32, (1, 6, 6, 1), 3, mode)
        graph.add("ARGMAX", [x], np.int32, (1, 6, 6), 3, mode)
        graph.add("MAX_POOL2D", [x], np.float32, (1, 3, 3, 4), [2, 2], [2, 2], [0] * 4, mode)
        graph.add("CLAMP", [x], np.float32, shape, *(list(np.float32(bound).tobytes()) for bound in (-0.5, 1)), mode)
    halves = graph.input(np.arange(-300, 300, 7.5, np.float32))
    graph.add("CAST", [halves], np.int8, (80,))
    graph.add("POW", [graph.input(np.abs(reals(9))), reals(9)], np.float32, (9,))
    zero = one(0, np.float32)
    operands = [graph.input(reals(1, 4, 5, 6, 2)), reals(3, 2, 3, 1, 2), reals(3), zero, zero]
    window = [[1, 1, 0, 2, 1, 0], [2, 1, 3], [1, 2, 1]]
    graph.add("CONV3D", operands, np.float32, (1, 3, 3, 3, 3), *window, False, ts.DType.FP32)


class ArmToolsTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def shared_model(self, name):
        if not MODELS.is_dir():
            self.skipTest(f"there is no {MODELS}")
        return next((MODELS / name).glob("model.*")), max((MODELS / name).glob("case*"))

    def test_each_mapping(self):
        call(os.environ["TOSA_TEST"], "write the cases*", env=os.environ | {"TOSA_CASES": str(self.folder)})
        cases = sorted(self.folder.iterdir())
        self.assertGreater(len(cases), 1000)
        for case in cases:
            with self.subTest(case.name):
                expected = load(case, "output")
                actual = run_reference_model(case / "model.tosa", load(case, "input"), expected)
                assert_elements_agree(actual, expected, int((case / "steps").read_text()))
                assert_elements_agree(load(case, "read_back"), actual)

    def test_real_models_are_written_and_read_back(self):
        for name in ["resnet8_f32", "resnet8_i8", "kws_i8", "mobilenet_v2_i8", "blazeface_f16", "yunet_f32"]:
            with self.subTest(name):
                model, case = self.shared_model(name)
                inputs, file = load(case, "input"), self.folder / "model.tosa"
                expected = run_ingot(model, inputs, self.folder, "reference")
                call(PROGRAM, "tosa", model, "--output", file)
                assert_models_agree(f"{name} on Arm's model", run_reference_model(file, inputs, expected), expected)
                assert_models_agree(f"{name} read back", run_ingot(file, inputs, self.folder), expected)

    def test_files_from_the_converter_run(self):
        for name in ["resnet8_f32", "blazeface_f16", "resnet8_i8", "micro_speech_i8", "mobilenet_v1_025_u8"]:
            with self.subTest(name):
                model, case = self.shared_model(name)
                first, signless, file = (self.folder / part for part in ["first.mlirbc", "signless.mlir", "model.tosa"])
                call(TOOLS / "tosa-converter-for-tflite", model, "-o", first)
                call(TOOLS / "tosa-opt", "--tosa-convert-integer-type-to-signless", first, "-o", signless)
                call(TOOLS / "tosa-translate", "--serialize", signless, "-o", file)
                inputs, expected = load(case, "input"), load(case, "output")
                if name.endswith("_u8"):  # Converted, it no longer gives TFLite's results to the bit.
                    expected = run_reference_model(file, inputs, expected)
                assert_models_agree(f"{name} converted", run_ingot(file, inputs, self.folder), expected)

    def test_files_from_the_serializer_run(self):
        for add_operators in [add_rescalings, add_integer_windows, add_integer_arithmetic, add_real_operators]:
            graph, file = Serialized(), self.folder / "model.tosa"
            add_operators(graph)
            file.write_bytes(graph.serializer.serialize())
            expected = run_reference_model(file, graph.inputs, [like for _, like in graph.outputs])
            for backend in ["reference", "cpu"]:
                actual = run_ingot(file, graph.inputs, self.folder, backend)
                for index, ((name, _), x, y) in enumerate(zip(graph.outputs, actual, expected, strict=True)):
                    with self.subTest(f"{add_operators.__name__}, output {index}, {name}, on {backend}"):
                        self.assertEqual(x.dtype, y.dtype)
                        assert_elements_agree([x], [y])


if __name__ == "__main__":
    unittest.main()
