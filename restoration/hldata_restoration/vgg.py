"""VGG's first layer, relu1_1, which is all that the feature losses use."""

import logging
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn import functional as F

from hldata_restoration import RestorationError

DEFAULT_VGG = "timm/vgg19.tv_in1k"
KEYS = ("features.0.weight", "features.0.bias")


class FirstLayer(nn.Module):
    """Loads from a safetensors file or a Hugging Face repository. There is no fallback to random weights."""

    def __init__(self, source: str = DEFAULT_VGG) -> None:
        super().__init__()
        try:
            with safe_open(_locate(source), "pt") as file:
                weight, bias = (file.get_tensor(key).float() for key in KEYS)
        except (OSError, SafetensorError) as error:
            raise RestorationError(
                f"--vgg {source} must be a safetensors file holding {' and '.join(KEYS)}."
            ) from error
        self.weight, self.bias = nn.Buffer(weight), nn.Buffer(bias)
        self.mean = nn.Buffer(torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.deviation = nn.Buffer(torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))

    def forward(self, image: Tensor) -> Tensor:
        return F.relu(F.conv2d((image - self.mean) / self.deviation, self.weight, self.bias, padding=1))


def _locate(source: str) -> str:
    if Path(source).exists() or source.endswith(".safetensors"):
        return source
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        if isinstance(cached := try_to_load_from_cache(source, "model.safetensors"), str):
            return cached
        logging.getLogger(__name__).warning("Downloading %s (about 550 MB) from Hugging Face, once.", source)
        return hf_hub_download(source, "model.safetensors")
    except Exception as error:  # The hub's errors share no narrower base.
        raise RestorationError(
            f"{source} can't be downloaded ({type(error).__name__}). "
            "Give --vgg another hub name or a safetensors file, or use --preset quick, which needs none."
        ) from error
