"""Writes quantised.tflite, which holds one of each 8-bit operator, and its results under LiteRT's reference kernels.

It needs ai-edge-litert 2.4 and safetensors. Another seed, or more repeats, gives a wider comparison.
"""

import argparse
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from safetensors.numpy import save_file

TYPES = {np.int8: 9, np.uint8: 3, np.int32: 2, np.float32: 0, np.int16: 7, np.bool_: 6}
IMAGE = [1, 5, 6, 9]


class Model:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.graph = schema.SubGraphT(tensors=[], operators=[], inputs=[], outputs=[])
        self.model = schema.ModelT(version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()])
        self.inputs = {}
        self.type = np.int8

    def grid(self, scale, zero_point=None):
        """A scale near the given one, and a zero point counted from the least value."""
        least = np.iinfo(self.type).min
        point = self.random.integers(60, 200) if zero_point is None else zero_point
        return [np.float32(scale * self.random.uniform(0.7, 1.4))], [int(least + point)]

    def tensor(self, shape, grid=None, kind=None, values=None, axis=0):
        tensor = schema.TensorT(shape=shape, type=TYPES[kind or self.type], name=f"t{len(self.graph.tensors)}")
        if grid:
            tensor.quantization = schema.QuantizationParametersT(
                scale=grid[0], zeroPoint=grid[1], quantizedDimension=axis
            )
        if values is not None:
            self.model.buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
            tensor.buffer = len(self.model.buffers) - 1
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def bytes(self, shape):
        """Every value occurs where there is room."""
        return (
            self.random.permutation(np.arange(max(256, np.prod(shape))))[: np.prod(shape)]
            .astype(self.type)
            .reshape(shape)
        )

    def input(self, shape, grid, values=None):
        values = self.bytes(shape) if values is None else values
        self.graph.inputs.append(self.tensor(shape, grid, values.dtype.type))
        self.inputs[self.graph.inputs[-1]] = values
        return self.graph.inputs[-1]

    def integers(self, values):
        values = np.array(values, np.int32)
        return self.tensor(list(values.shape), None, np.int32, values)

    def weights(self, shape, axis, input_grid):
        """A filter and its bias."""
        scales, points = self.grid(0.01)
        values = self.bytes(shape)
        if self.type == np.int8:
            scales = [self.grid(0.01)[0][0] for _ in range(shape[axis])]
            points, values = [0] * len(scales), np.maximum(values, -127)
        bias = self.random.integers(-9000, 9000, shape[axis], np.int32)
        units = [scale * input_grid[0][0] for scale in scales], [0] * len(scales)
        return self.tensor(shape, (scales, points), None, values, axis), self.tensor(
            [shape[axis]], units, np.int32, bias
        )

    def add(self, name, inputs, grid, options=None, kind=None, shape=IMAGE):
        code = getattr(schema.BuiltinOperator, name)
        self.model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code))
        output = self.tensor(shape, grid, kind)
        self.graph.tensors[output].name = f"{name} {self.type.__name__} {output}"
        added = schema.OperatorT(len(self.model.operatorCodes) - 1, inputs, [output])
        if options is not None:
            added.builtinOptions = options
            added.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        self.graph.operators.append(added)
        self.graph.outputs.append(output)

    def save(self, stem, runs=1):
        """Writes the model, and beside it the inputs and the last run's outputs."""
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        stem.with_suffix(".tflite").write_bytes(builder.Output())
        interpreter = Interpreter(
            model_content=bytes(builder.Output()), experimental_op_resolver_type=OpResolverType.BUILTIN_REF
        )
        interpreter.allocate_tensors()
        for _ in range(runs):
            for index, values in self.inputs.items():
                interpreter.set_tensor(index, values)
            interpreter.invoke()
        tensors = self.inputs | {index: interpreter.get_tensor(index) for index in self.graph.outputs}
        named = {self.graph.tensors[index].name: values for index, values in tensors.items()}
        save_file(named, stem.with_suffix(".safetensors"))


def add_products(model):
    grid = model.grid(0.05)
    x = model.input(IMAGE, grid)
    window = {"strideW": 2, "strideH": 1, "fusedActivationFunction": int(model.random.integers(4))}
    model.add("CONV_2D", [x, *model.weights([7, 3, 2, 9], 0, grid)], model.grid(0.2), schema.Conv2DOptionsT(**window))
    options = schema.DepthwiseConv2DOptionsT(depthMultiplier=2, **window)
    model.add("DEPTHWISE_CONV_2D", [x, *model.weights([1, 3, 3, 18], 3, grid)], model.grid(0.1), options)
    weight, bias = model.weights([4, 3, 3, 9], 0, grid)
    options = schema.TransposeConvOptionsT(strideW=2, strideH=2)
    model.add("TRANSPOSE_CONV", [model.integers([1, 10, 12, 4]), weight, x, bias], model.grid(0.2), options)
    model.add(
        "FULLY_CONNECTED", [x, *model.weights([40, 9], 0, grid)], model.grid(0.05), schema.FullyConnectedOptionsT()
    )
    if model.type == np.int8:
        other = model.input([5, 9, 7], model.grid(0.02))
        model.add("BATCH_MATMUL", [x, other], model.grid(0.2), schema.BatchMatMulOptionsT())
        model.add("BATCH_MATMUL", [x, other], model.grid(0.2), schema.BatchMatMulOptionsT(), np.int32)
        weight, bias = model.weights([3, 1, 1, 9], 0, grid)
        model.graph.tensors[weight].quantization.scale[1] = model.graph.tensors[bias].quantization.scale[1] = 0
        model.add("CONV_2D", [x, weight, bias], model.grid(0.2), schema.Conv2DOptionsT(**window))


def add_elementwise(model):
    grid = model.grid(0.05)
    x = model.input(IMAGE, grid)
    y = model.input([6, 9], model.grid(0.03))
    model.add("ADD", [x, y], model.grid(0.07), schema.AddOptionsT(fusedActivationFunction=1))
    model.add("SUB", [y, x], model.grid(0.07), schema.SubOptionsT())
    model.add("MUL", [x, y], model.grid(0.15), schema.MulOptionsT())
    model.add("PRELU", [x, model.input([9], model.grid(0.003))], model.grid(0.04))
    model.add("MAXIMUM", [x, model.input([9], grid)], grid)
    for name in ("RELU", "RELU6", "RELU_N1_TO_1", "HARD_SWISH"):
        model.add(name, [x], model.grid(0.03))
    for alpha in (0.2, -0.3):
        model.add("LEAKY_RELU", [x], model.grid(0.04), schema.LeakyReluOptionsT(alpha=alpha))
    model.add("GELU", [x], model.grid(0.03), schema.GeluOptionsT())
    least = int(np.iinfo(model.type).min)
    model.add("LOGISTIC", [x], ([1 / 256], [least]))
    model.add("TANH", [x], ([1 / 128], [least + 128]))
    for beta in (1.0, 0.5):
        model.add("SOFTMAX", [x], ([1 / 256], [least]), schema.SoftmaxOptionsT(beta=beta))
    model.add("QUANTIZE", [x], ([np.float32(0.07)], [3]), kind=np.uint8 if model.type == np.int8 else np.int8)
    model.add("DEQUANTIZE", [x], None, kind=np.float32)
    reals = (model.random.integers(-300, 300, IMAGE) * grid[0][0] / 2).astype(np.float32)
    model.add("QUANTIZE", [model.input(IMAGE, None, reals)], grid)
    if model.type == np.int8:
        model.add("SQUARED_DIFFERENCE", [x, y], model.grid(0.4, 0))
        for name in ("ABS", "ELU", "EXP", "LOG"):
            model.add(name, [x], model.grid(0.03))
        positive = model.input(IMAGE, model.grid(0.02, 0))
        for name in ("SQRT", "RSQRT"):
            model.add(name, [positive], model.grid(0.012, 0))


def add_fixed_point(model):
    """Operators whose kernels differ from the rounded real result."""
    least = int(np.iinfo(model.type).min)
    x = model.input(IMAGE, model.grid(0.05))
    y = model.input(IMAGE, model.grid(0.003))
    # LiteRT shifts by more than 31 bits, which is undefined, where a quotient is far below one step.
    dividends = model.input(IMAGE, model.grid(0.05, 0), np.maximum(model.bytes(IMAGE), least + 64))
    grid = model.grid(0.03)
    divisors = model.bytes(IMAGE)
    divisors[divisors == grid[1][0]] += 1
    model.add("DIV", [dividends, model.input(IMAGE, grid, divisors)], model.grid(0.05), schema.DivOptionsT())
    model.add("LOG_SOFTMAX", [x], ([1 / 16], [least + 255]))
    model.add("L2_NORMALIZATION", [x], ([1 / 128], [least + 128]), schema.L2NormOptionsT())
    model.add("MINIMUM", [x, y], model.grid(0.04))
    model.add("TRANSPOSE", [x, model.integers([0, 2, 1, 3])], model.grid(0.04))
    model.add("LESS_EQUAL", [y, model.input([40, 1, 1, 1], model.grid(0.002))], None, kind=np.bool_)
    if model.type == np.uint8:
        options = schema.ConcatenationOptionsT(axis=2)
        model.add("CONCATENATION", [x, y], model.grid(0.06), options, shape=[1, 5, 12, 9])
        return
    factors = model.input([20, 3], model.grid(0.02))
    model.add("REDUCE_PROD", [factors, model.integers([1])], model.grid(0.03), schema.ReducerOptionsT())
    shorts = model.input([50], model.grid(0.001, 128), model.random.integers(-32768, 32767, 50, np.int16))
    words = model.input([50], model.grid(1e-7, 128), model.random.integers(-(2**28), 2**28, 50, np.int32))
    for source, kind, scale in ((shorts, np.int32, 3e-7), (shorts, np.int16, 0.003), (words, np.int8, 0.25)):
        model.add("QUANTIZE", [source], model.grid(scale, 128), kind=kind)


def add_spatial(model):
    grid = model.grid(0.05)
    x = model.input(IMAGE, grid)
    window = {"strideW": 1, "strideH": 2, "filterWidth": 2, "filterHeight": 3}
    model.add("AVERAGE_POOL_2D", [x], grid, schema.Pool2DOptionsT(**window))
    model.add("MAX_POOL_2D", [x], grid, schema.Pool2DOptionsT(fusedActivationFunction=3, **window))
    for axes in ([1, 2], [3]):
        for keeps in (False, True):
            model.add("MEAN", [x, model.integers(axes)], model.grid(0.02), schema.ReducerOptionsT(keepDims=keeps))
    model.add("MEAN", [x, model.integers([1, 2])], grid, schema.ReducerOptionsT())
    model.add("SUM", [x, model.integers([2])], model.grid(0.2), schema.ReducerOptionsT())
    model.add("REDUCE_MAX", [x, model.integers([2])], grid, schema.ReducerOptionsT())
    both = schema.ResizeNearestNeighborOptionsT(alignCorners=True, halfPixelCenters=True)
    model.add("RESIZE_NEAREST_NEIGHBOR", [x, model.integers([7, 4])], grid, both)
    for mode in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
        size = model.integers(model.random.integers(2, 12, 2))
        model.add("RESIZE_BILINEAR", [x, size], grid, schema.ResizeBilinearOptionsT(**mode))
        model.add("RESIZE_NEAREST_NEIGHBOR", [x, size], grid, schema.ResizeNearestNeighborOptionsT(**mode))
    model.add("PAD", [x, model.integers([[0, 0], [1, 0], [0, 2], [0, 1]])], grid)
    model.add(
        "CONCATENATION", [x, model.input(IMAGE, grid)], grid, schema.ConcatenationOptionsT(axis=2), shape=[1, 5, 12, 9]
    )
    model.add("ARG_MAX", [x, model.integers(3)], None, schema.ArgMaxOptionsT(outputType=2), np.int32)


def parse_arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--folder", type=Path, default=Path(__file__).parent)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=1)
    return parser.parse_args()


def main():
    arguments = parse_arguments(__doc__)
    model = Model(arguments.seed)
    for model.type in [np.int8, np.uint8] * arguments.repeats:
        for add in (add_products, add_elementwise, add_fixed_point, add_spatial):
            add(model)
    model.save(arguments.folder / "quantised")


if __name__ == "__main__":
    main()
