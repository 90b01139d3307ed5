"""Saves, in the current folder, tiny models with inputs and outputs like those of the models that the manual names."""

import onnx
from onnx import TensorProto, helper


def save(name, source, element_type, shape, outputs):
    nodes = [helper.make_node("Cast", [source], [output], to=TensorProto.FLOAT) for output in outputs]
    results = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None) for output in outputs]
    graph = helper.make_graph(nodes, name, [helper.make_tensor_value_info(source, element_type, shape)], results)
    onnx.save(helper.make_model(graph), f"{name}.onnx")


save("mnist", "image", TensorProto.FLOAT, [1, 1, 28, 28], ["scores"])
save("faces", "image", TensorProto.FLOAT, [1, 128, 128, 3], ["boxes", "scores"])
save("minilm", "input_ids", TensorProto.INT64, ["batch", "tokens"], ["embeddings"])
