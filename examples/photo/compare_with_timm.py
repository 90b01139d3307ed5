"""Checks that `examples/run PHOTO` gives timm's logits, from the file on. Needs timm and scikit-image.

Use a PNG: JPEG decoders round differently, so the two sides would not see the same pixels.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import skimage
import timm
from PIL import Image, ImageOps

TOLERANCE = 1e-4  # Of the largest logit.


def timm_logits(photo: Path) -> np.ndarray:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    image = ImageOps.exif_transpose(Image.open(photo)).convert("RGB")
    return np.array(model(transform(image).unsqueeze(0)).detach().numpy())


def ingot_logits(photo: Path, backend: str) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        logits = Path(folder) / "logits.npy"
        run = Path(__file__).resolve().parents[1] / "run"
        subprocess.run([run, photo.resolve(), "--backend", backend, "--save-logits", logits], check=True)
        return np.array(np.load(logits))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cat = Path(skimage.data_dir) / "chelsea.png"
    parser.add_argument("photo", nargs="?", type=Path, default=cat, help="by default scikit-image's cat")
    parser.add_argument("--backend", default="cpu")
    arguments = parser.parse_args()

    expected = timm_logits(arguments.photo)
    error = np.abs(ingot_logits(arguments.photo, arguments.backend) - expected).max() / np.abs(expected).max()
    print(f"Largest difference from timm, relative to its largest logit: {error:.1e}")
    if not error <= TOLERANCE:
        sys.exit(f"That is over {TOLERANCE:.0e}.")


if __name__ == "__main__":
    main()
