"""The layers of VGG that the feature losses compare."""

import logging
import re
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn import functional as F

from hldata_restoration import RestorationError

DEFAULT_VGG = "timm/vgg19.tv_in1k"
_POOLING_GAP = 3  # Layers are numbered through: a convolution, its ReLU, and a pooling where a block ends.


class VggFeatures(nn.Module):
    """relu1_1, relu2_1 and so on, of the first `blocks` blocks. Nothing deeper is read.

    Loads from a safetensors file or a Hugging Face repository. There is no fallback to random weights.
    """

    def __init__(self, source: str = DEFAULT_VGG, blocks: int = 1) -> None:
        super().__init__()
        try:
            with safe_open(_locate(source), "pt") as file:
                stages = [[_layer(file, number) for number in stage] for stage in _stages(file.keys(), blocks)]
        except (OSError, SafetensorError) as error:
            raise RestorationError(
                f"--vgg {source} must be a safetensors file holding VGG's layers up to relu{blocks}_1, "
                "named features.0.weight, features.0.bias and so on."
            ) from error
        for stage in stages[1:]:
            stage.insert(-1, nn.MaxPool2d(2))
        self.stages = nn.ModuleList(nn.Sequential(*stage) for stage in stages)
        self.mean = nn.Buffer(torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.deviation = nn.Buffer(torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))

    def forward(self, image: Tensor) -> list[Tensor]:
        features = [(image - self.mean) / self.deviation]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return features[1:]


class _Frozen(nn.Module):
    """A convolution and its ReLU."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = nn.Buffer(weight.float()), nn.Buffer(bias.float())

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(F.conv2d(x, self.weight, self.bias, padding=1), inplace=True)


def _layer(file: safe_open, number: int) -> nn.Module:
    return _Frozen(file.get_tensor(f"features.{number}.weight"), file.get_tensor(f"features.{number}.bias"))


def _stages(keys: list[str], blocks: int) -> list[list[int]]:
    """For each block, the convolutions that lead from the last block's first one to its own."""
    stages: list[list[int]] = [[0]]
    numbers = {int(found[1]) for key in keys if (found := re.fullmatch(r"features\.(\d+)\.weight", key))}
    while len(stages) < blocks:
        number, stage = stages[-1][-1], []
        while number + 2 in numbers:
            number += 2
            stage.append(number)
        stages.append([*stage, number + _POOLING_GAP])
    return stages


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
