"""Writes pytorch.safetensors: the state_dict of many small modules, with an input and PyTorch's output for each.

Inputs and outputs are in Ingot's layout. Several filters have a shape that fits both layouts.
"""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn

torch.manual_seed(1)
CONVOLUTIONS = {
    "conv1d": nn.Conv1d(3, 2, 3, padding=1),
    "conv1d_grouped": nn.Conv1d(4, 6, 3, stride=2, groups=2),
    "conv2d": nn.Conv2d(2, 3, 2),
    "conv3d": nn.Conv3d(2, 3, 2),
    "transposed1d": nn.ConvTranspose1d(3, 3, 3, stride=2),
    "transposed1d_depthwise": nn.ConvTranspose1d(2, 4, 2, groups=2, bias=False),
    "transposed2d": nn.ConvTranspose2d(2, 2, 2, stride=2),
    "transposed2d_grouped": nn.ConvTranspose2d(4, 6, (3, 2), stride=2, padding=1, output_padding=1, groups=2),
    "transposed2d_pointwise": nn.ConvTranspose2d(3, 3, 1),
    "transposed3d_grouped": nn.ConvTranspose3d(4, 6, 2, groups=2),
}
SEQUENCES = {
    "lstm": nn.LSTM(2, 3),
    "gru": nn.GRU(2, 3),
    "rnn": nn.RNN(2, 3, nonlinearity="relu"),
    "lstm_deep": nn.LSTM(2, 3, num_layers=2, bidirectional=True),
    "gru_both": nn.GRU(2, 3, bidirectional=True),
    "gru_deep": nn.GRU(2, 3, num_layers=3, bias=False),
}
CELLS = {"lstm_cell": nn.LSTMCell(2, 3), "gru_cell": nn.GRUCell(2, 3), "rnn_cell": nn.RNNCell(2, 3)}

tensors = dict(nn.ModuleDict(CONVOLUTIONS | SEQUENCES | CELLS).state_dict())
for name, module in CONVOLUTIONS.items():
    x = torch.randn(1, module.in_channels, *[3] * len(module.kernel_size))
    tensors |= {f"x.{name}": x.movedim(1, -1), f"y.{name}": module(x).movedim(1, -1)}
for name, module in SEQUENCES.items():
    x = torch.randn(4, 2, 2)
    tensors |= {f"x.{name}": x, f"y.{name}": module(x)[0]}
for name, module in CELLS.items():
    x, state, steps = torch.randn(4, 2, 2), None, []
    for step in x:
        state = module(step, state)
        steps.append(state[0] if isinstance(state, tuple) else state)
    tensors |= {f"x.{name}": x, f"y.{name}": torch.stack(steps)}

save_file({name: t.detach().contiguous() for name, t in tensors.items()}, Path(__file__).parent / "pytorch.safetensors")
