"""Writes torchvision's ResNets and MobileNetV2 as TFLite models, with batch norm folded and activations fused."""

import operator

import flatbuffers
import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from torch import Tensor, fx, nn
from torch.fx.experimental.optimization import fuse
from torch.fx.passes.shape_prop import ShapeProp

Op = schema.BuiltinOperator
ACTIVATIONS = {nn.ReLU: schema.ActivationFunctionType.RELU, nn.ReLU6: schema.ActivationFunctionType.RELU6}


def channels_last(node: fx.Node) -> list[int]:
    batch, channels, *spatial = node.meta["tensor_meta"].shape
    return [batch, *spatial, channels]


class Writer:
    """Each method that adds to the model returns the index of the new tensor."""

    def __init__(self) -> None:
        self.graph = schema.SubGraphT(tensors=[], operators=[])
        self.model = schema.ModelT(version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()])

    def tensor(self, shape: list[int], element_type: int = schema.TensorType.FLOAT32, buffer: int = 0) -> int:
        self.graph.tensors.append(schema.TensorT(shape=shape, type=element_type, buffer=buffer))
        return len(self.graph.tensors) - 1

    def constant(self, values: Tensor) -> int:
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(values.detach().numpy().tobytes(), np.uint8)))
        element_type = schema.TensorType.INT32 if values.dtype == torch.int32 else schema.TensorType.FLOAT32
        return self.tensor(list(values.shape), element_type, len(self.model.buffers) - 1)

    def operator(self, code: int, inputs: list[int], shape: list[int], options: object = None) -> int:
        self.model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
        added = schema.OperatorT(len(self.model.operatorCodes) - 1, inputs, [self.tensor(shape)])
        if options is not None:
            added.builtinOptions = options
            added.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        self.graph.operators.append(added)
        return len(self.graph.tensors) - 1

    def padded(self, x: int, amount: int, stride: int) -> tuple[int, int]:
        """The input and padding mode for PyTorch's symmetric padding, which is TFLite's SAME only at stride 1."""
        if amount == 0 or stride == 1:
            return x, schema.Padding.SAME if amount else schema.Padding.VALID
        batch, height, width, channels = self.graph.tensors[x].shape
        amounts = self.constant(torch.tensor([[0, 0], [amount] * 2, [amount] * 2, [0, 0]], dtype=torch.int32))
        shape = [batch, height + 2 * amount, width + 2 * amount, channels]
        return self.operator(Op.PAD, [x, amounts], shape), schema.Padding.VALID

    def convolution(self, layer: nn.Conv2d, x: int, shape: list[int]) -> int:
        stride = layer.stride[0]
        x, padding = self.padded(x, layer.padding[0], stride)
        if layer.groups == 1:
            code, axes, options = Op.CONV_2D, (0, 2, 3, 1), schema.Conv2DOptionsT(padding, stride, stride)
        else:
            code, axes = Op.DEPTHWISE_CONV_2D, (1, 2, 3, 0)
            options = schema.DepthwiseConv2DOptionsT(padding, stride, stride, depthMultiplier=1)
        inputs = [x, self.constant(layer.weight.permute(axes)), self.constant(layer.bias)]
        return self.operator(code, inputs, shape, options)

    def layer(self, layer: object, inputs: list[int], shape: list[int]) -> int:
        x = inputs[0]
        if isinstance(layer, nn.Conv2d):
            return self.convolution(layer, x, shape)
        if isinstance(layer, nn.ReLU) and not self.graph.operators:
            return self.operator(Op.RELU, [x], shape)
        if type(layer) in ACTIVATIONS:
            # In these networks an activation is the only reader of the operator before it.
            self.graph.operators[-1].builtinOptions.fusedActivationFunction = ACTIVATIONS[type(layer)]
            return x
        if isinstance(layer, nn.MaxPool2d):
            # It follows a ReLU, so padding with zeros changes no maximum.
            x, padding = self.padded(x, layer.padding, layer.stride)
            options = schema.Pool2DOptionsT(padding, layer.stride, layer.stride, layer.kernel_size, layer.kernel_size)
            return self.operator(Op.MAX_POOL_2D, [x], shape, options)
        if isinstance(layer, nn.AdaptiveAvgPool2d) or layer is nn.functional.adaptive_avg_pool2d:
            axes = self.constant(torch.tensor([1, 2], dtype=torch.int32))
            return self.operator(Op.MEAN, [x, axes], [shape[0], shape[-1]], schema.ReducerOptionsT())
        if isinstance(layer, nn.Linear):
            inputs = [x, self.constant(layer.weight), self.constant(layer.bias)]
            return self.operator(Op.FULLY_CONNECTED, inputs, shape, schema.FullyConnectedOptionsT())
        if layer is operator.add:
            return self.operator(Op.ADD, inputs, shape, schema.AddOptionsT())
        if isinstance(layer, nn.Dropout) or layer is torch.flatten:
            return x
        raise NotImplementedError(f"there is no TFLite form of {layer}")


def to_tflite(module: nn.Module, image: Tensor) -> bytes:
    traced = fuse(module)
    ShapeProp(traced).propagate(image.clone())
    writer = Writer()
    tensors: dict[fx.Node, int] = {}
    for node in traced.graph.nodes:
        inputs = [tensors[source] for source in node.all_input_nodes]
        if node.op == "placeholder":
            tensors[node] = writer.tensor(channels_last(node))
            writer.graph.inputs = [tensors[node]]
        elif node.op == "output":
            writer.graph.outputs = inputs
        else:
            layer = traced.get_submodule(node.target) if node.op == "call_module" else node.target
            tensors[node] = writer.layer(layer, inputs, channels_last(node))
    builder = flatbuffers.Builder()
    builder.Finish(writer.model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
