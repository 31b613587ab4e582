"""Weights on disk: safetensors with a JSON header, written atomically. Nothing is ever unpickled."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save as serialise
from torch import Tensor, nn

from hldata_restoration import RestorationError
from hldata_restoration.recipe import Architecture

FORMAT_VERSION = 2


def save(path: Path, tensors: dict[str, Tensor], header: dict[str, Any]) -> None:
    metadata = {"hldata": json.dumps({"format_version": FORMAT_VERSION} | header)}
    partial = path.with_name(path.name + ".part")
    partial.write_bytes(serialise({name: tensor.contiguous() for name, tensor in tensors.items()}, metadata))
    partial.replace(path)


def load(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["hldata"])
            version = int(header["format_version"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise RestorationError(f"{path} is damaged or was not written by hldata. Copy it again, or retrain.") from error
    if version < FORMAT_VERSION:
        raise RestorationError(f"{path} was written by hldata 0.1, whose runs can't be read. Train again.")
    if version > FORMAT_VERSION:
        raise RestorationError(f"{path} was written by a newer hldata. Upgrade hldata.")
    return tensors, header


def save_network(path: Path, network: nn.Module, architecture: Architecture) -> None:
    described = {field.name: getattr(architecture, field.name) for field in fields(Architecture)}
    save(path, network.state_dict(), {"architecture": described})


def load_network(path: Path) -> nn.Module:
    return load_described(path)[0]


def load_described(path: Path) -> tuple[nn.Module, Architecture]:
    weights, header = load(path)
    try:
        architecture = Architecture(**header["architecture"])
        network = architecture.build()
        network.load_state_dict(weights)
    except (KeyError, TypeError, RuntimeError) as error:
        raise RestorationError(f"{path} holds no network that hldata knows. Name a run's model.safetensors.") from error
    return network.eval(), architecture
