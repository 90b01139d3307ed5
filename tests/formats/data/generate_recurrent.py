"""Writes recurrent.tflite, which holds each fused recurrent operator, and LiteRT's results of its second run.

It needs what generate_quantised.py does, and takes the same arguments.
"""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from generate_quantised import Model, parse_arguments

BATCH, STEPS, FEATURES, CELLS, PROJECTED = 2, 3, 3, 4, 2


def reals(model, *shape):
    return model.tensor(list(shape), None, np.float32, model.random.uniform(-1, 1, shape).astype(np.float32))


def sequence(model, *shape):
    return model.input(list(shape), None, model.random.normal(size=shape).astype(np.float32))


def variable(model, units, grid=None, kind=np.float32):
    index = model.tensor([BATCH, units], grid, kind)
    model.graph.tensors[index].isVariable = True
    model.graph.tensors[index].name = "zeros"
    return index


def lstm_weights(form, matrix, vector, bias):
    """The seventeen inputs that follow the sequence, and the weights of the layer norms."""
    outputs = PROJECTED if "projects" in form else CELLS
    gates = ["coupled" not in form, True, True, True]
    inputs = [matrix(CELLS, depth) if given else -1 for depth in (FEATURES, outputs) for given in gates]
    inputs += [vector() if given and "peeps" in form else -1 for given in gates[:3]]
    inputs += [bias(CELLS) if given else -1 for given in gates]
    inputs += [matrix(outputs, CELLS), bias(outputs)] if "projects" in form else [-1, -1]
    return inputs, [vector() if given and "normalises" in form else -1 for given in gates], outputs


def real_lstm_weights(model, form):
    return lstm_weights(
        form, lambda *shape: reals(model, *shape), lambda: reals(model, CELLS), lambda n: reals(model, n)
    )


def add_real_lstms(model):
    for form, activation in (("", 4), ("coupled peeps", 1), ("projects peeps", 4), ("coupled normalises", 4)):
        inputs, norms, outputs = real_lstm_weights(model, form)
        states = [variable(model, outputs), variable(model, CELLS)]
        options = schema.UnidirectionalSequenceLSTMOptionsT(activation, cellClip=0.9, projClip=0.5)
        x = sequence(model, BATCH, STEPS, FEATURES)
        model.add("UNIDIRECTIONAL_SEQUENCE_LSTM", [x, *inputs, *states, *norms], None, options)
    model.add("NEG", [states[1]], None)
    inputs = [sequence(model, BATCH, FEATURES), *real_lstm_weights(model, "")[0]]
    model.add("LSTM", [*inputs, variable(model, CELLS), variable(model, CELLS)], None, schema.LSTMOptionsT(4))
    inputs = [sequence(model, STEPS, BATCH, FEATURES), *real_lstm_weights(model, "")[0]]
    inputs += real_lstm_weights(model, "peeps")[0]
    inputs += [variable(model, CELLS) for _ in range(4)] + [-1] * 9
    options = schema.BidirectionalSequenceLSTMOptionsT(4, mergeOutputs=True)
    model.add("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, None, options)


def add_rnns(model):
    def direction():
        return [reals(model, CELLS, FEATURES), reals(model, CELLS, CELLS), reals(model, CELLS), variable(model, CELLS)]

    x = sequence(model, BATCH, STEPS, FEATURES)
    model.add("UNIDIRECTIONAL_SEQUENCE_RNN", [x, *direction()], None, schema.SequenceRNNOptionsT())
    options = schema.BidirectionalSequenceRNNOptionsT(fusedActivationFunction=4, mergeOutputs=True)
    model.add("BIDIRECTIONAL_SEQUENCE_RNN", [x, *direction(), *direction(), -1, -1, -1], None, options)
    model.add("RNN", [sequence(model, BATCH, FEATURES), *direction()], None, schema.RNNOptionsT(1))


def add_integer_lstm(model, form, time_major):
    def drawn(kind, reach, scale, *shape):
        return model.tensor(
            list(shape), model.grid(scale, 128), kind, model.random.integers(-reach, reach, shape, kind)
        )

    inputs, norms, outputs = lstm_weights(
        form,
        lambda *shape: drawn(np.int8, 127, 0.006, *shape),
        lambda: drawn(np.int16, 32767, 3e-5, CELLS),
        lambda count: drawn(np.int32, 3000, 1e-4, count),
    )
    grid = model.grid(0.006)
    cell = [2.0 ** -int(model.random.integers(9, 16))], [0]
    states = [variable(model, outputs, grid, np.int8), variable(model, CELLS, cell, np.int16)]
    x = model.input([STEPS, BATCH, FEATURES] if time_major else [BATCH, STEPS, FEATURES], model.grid(0.03))
    options = schema.UnidirectionalSequenceLSTMOptionsT(4, cellClip=1.5, projClip=0.5, timeMajor=time_major)
    model.add("UNIDIRECTIONAL_SEQUENCE_LSTM", [x, *inputs, *states, *norms], grid, options)
    sums = [model.tensor([0], model.grid(3e-4, 128), np.int16) for _ in range(4)]
    hidden = model.tensor([0], model.grid(0.007) if "projects" in form else grid)
    model.graph.operators[-1].intermediates = [*sums, hidden]


def main():
    arguments = parse_arguments(__doc__)
    model = Model(arguments.seed)
    for _ in range(arguments.repeats):
        model.type = np.float32
        add_real_lstms(model)
        add_rnns(model)
        model.type = np.int8
        for index, form in enumerate(("", "peeps", "coupled peeps normalises", "projects normalises")):
            add_integer_lstm(model, form, index % 2 == 1)
    model.save(arguments.folder / "recurrent", runs=2)


if __name__ == "__main__":
    main()
