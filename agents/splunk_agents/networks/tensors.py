"""Named arrays in a safetensors file, with a JSON description and a checksum. Never a pickle."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from splunk_env.support.atomic import replacing
from splunk_env.support.errors import InputError, located
from splunk_env.support.formats import check_format

Tensors = dict[str, NDArray[Any]]


def save_tensors(path: Path, tensors: Tensors, about: Mapping[str, Any], format: int) -> None:
    """Write `tensors` and their description atomically."""
    arrays = {name: np.array(array, order="C") for name, array in tensors.items()}
    text = json.dumps({"format": format, **about})
    with replacing(path) as scratch:
        scratch.write_bytes(save(arrays, {"about": text, "sha256": _checksum(arrays, text)}))


def load_tensors(path: Path, format: int, fix: str) -> tuple[Tensors, dict[str, Any]]:
    """What `save_tensors` wrote. If the file is damaged, the error ends with `fix`."""
    try:
        # safetensors opens no path that is not Unicode, and from bytes it gives no metadata.
        content = path.read_bytes()
        tensors, header_size = load(content), int.from_bytes(content[:8], "little")
        header = json.loads(content[8 : 8 + header_size])["__metadata__"]
        intact = header["sha256"] == _checksum(tensors, header["about"])
    except (OSError, SafetensorError, KeyError, TypeError):
        intact = False
    with located(path):
        if not intact:
            raise InputError(f"the file is {'damaged' if path.exists() else 'missing'}; {fix}")
        about = json.loads(header["about"])
        check_format(about.pop("format"), format)
    return tensors, about


def _checksum(tensors: Tensors, text: str) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
