"""A wide set of architectures from timm, torchvision and Transformers, with seeded weights, as PyTorch exports them.

The models alternate between PyTorch's two exporters, since each spells the same layer in its own way.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import torch


TIMM = [
    "fastvit_t8",
    "mobilenetv4_conv_small",
    "rexnet_100",
    "efficientvit_b1",
    "efficientformerv2_s0",
    "edgenext_xx_small",
    "convnextv2_atto",
    "repvit_m0_9",
    "mobilevit_xs",
    "mobileone_s0",
    "ghostnetv2_100",
    "tf_efficientnetv2_b0",
    "levit_128s",
    "tiny_vit_5m_224",
    "deit_tiny_patch16_224",
    "poolformer_s12",
    "inception_next_atto",
    "res2net50_26w_4s",
    "resnest14d",
    "mixnet_s",
    "xcit_nano_12_p16_224",
    "pvt_v2_b0",
    "hrnet_w18_small",
    "lcnet_100",
    "maxvit_pico_rw_256",
    "gmlp_ti16_224",
    "cs3darknet_focus_s",
    "eca_nfnet_l0",
]
TORCHVISION = [
    "convnext_tiny",
    "densenet121",
    "efficientnet_b0",
    "inception_v3",
    "mobilenet_v3_large",
    "regnet_y_400mf",
    "resnext50_32x4d",
    "shufflenet_v2_x1_0",
    "squeezenet1_1",
    "swin_t",
    "deeplabv3_mobilenet_v3_large",
]
# By model type: the settings that make it small, and the name and shape of its input. Tokens have no shape.
TRANSFORMERS: dict[str, tuple[dict[str, Any], str, tuple[int, ...]]] = {
    "gpt2": ({"n_layer": 3, "vocab_size": 2000, "use_cache": False}, "input_ids", ()),
    "distilbert": ({"n_layers": 3, "vocab_size": 2000}, "input_ids", ()),
    "llama": (
        {"num_hidden_layers": 4, "hidden_size": 576, "intermediate_size": 1536, "num_attention_heads": 9}
        | {"num_key_value_heads": 3, "vocab_size": 2000, "use_cache": False},
        "input_ids",
        (),
    ),
    "mobilebert": ({"num_hidden_layers": 8, "vocab_size": 2000}, "input_ids", ()),
    "deberta-v2": (
        {"num_hidden_layers": 3, "hidden_size": 384, "num_attention_heads": 6, "intermediate_size": 1536}
        | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_buckets": 256, "vocab_size": 2000},
        "input_ids",
        (),
    ),
    "segformer": ({}, "pixel_values", (1, 3, 256, 256)),
    "wav2vec2": ({"num_hidden_layers": 2}, "input_values", (1, 16000)),
}
MODELS = [*TIMM, *TORCHVISION, *TRANSFORMERS]
TOKENS = 128


def uses_dynamo(name: str) -> bool:
    return MODELS.index(name) % 2 == 1


def first_output(module: "torch.nn.Module", call: Callable[..., Any]) -> "torch.nn.Module":
    """A module that gives the first of the tensors in the dictionary that `call(module, input)` gives."""
    import torch

    class FirstOutput(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.inner = module

        def forward(self, value: torch.Tensor) -> torch.Tensor:
            return next(iter(call(self.inner, value).values()))

    return FirstOutput()


def build(name: str) -> "tuple[torch.nn.Module, torch.Tensor]":
    """A model as its library initialises it, and an input."""
    import torch

    if name in TIMM:
        import timm

        module = timm.create_model(name)
        return module, torch.randn(1, *module.pretrained_cfg["input_size"])
    if name in TORCHVISION:
        from torchvision.models import get_model

        if name.startswith("deeplab"):
            module = first_output(get_model(name, weights_backbone=None), lambda inner, image: inner(image))
            return module, torch.randn(1, 3, 320, 320)
        if name == "inception_v3":
            return get_model(name, aux_logits=False, init_weights=False), torch.randn(1, 3, 299, 299)
        return get_model(name), torch.randn(1, 3, 224, 224)
    from transformers import AutoConfig, AutoModel

    settings, key, shape = TRANSFORMERS[name]
    module = AutoModel.from_config(AutoConfig.for_model(name, **settings))
    value = torch.randn(shape) if shape else torch.randint(1, settings["vocab_size"], (1, TOKENS))
    return first_output(module, lambda inner, given: inner(**{key: given})), value
