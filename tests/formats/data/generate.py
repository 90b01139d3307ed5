"""Writes the files of this folder with NumPy and safetensors themselves, so that the readers meet real output."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

folder = Path(__file__).parent
counting = np.arange(24, dtype="<f4").reshape(2, 3, 4)

np.save(folder / "version_1.npy", counting)
for version in (2, 3):
    with (folder / f"version_{version}.npy").open("wb") as file:
        np.lib.format.write_array(file, counting, version=(version, 0))
np.save(folder / "big_endian_f64.npy", counting.astype(">f8"))
np.save(folder / "fortran_f16.npy", np.asfortranarray(counting.astype("<f2")))

tensor = torch.from_numpy(counting)
save_file(
    {
        "f32": tensor,
        "f16": tensor.half(),
        "bf16": tensor.bfloat16(),
        "i8": torch.tensor([-128, 127, 5], dtype=torch.int8),
        "count": torch.tensor(2**40),
        "mask": torch.tensor([True, False]),
        "empty": torch.zeros(0, 3),
        "filter": torch.arange(8.0).reshape(1, 2, 2, 2),
    },
    folder / "types.safetensors",
    metadata={"format": "pt"},
)
