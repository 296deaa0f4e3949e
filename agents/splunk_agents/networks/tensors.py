"""Files of named arrays, in the safetensors format, which unlike a pickle can run no code.

The file's header holds two strings of ours: `about`, which is JSON metadata with a format number,
and `sha256`, a checksum of that text and of the arrays.
"""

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

_HEADER_START = 8  # A safetensors file starts with the length of its header, in this many bytes.


def save_tensors(path: Path, tensors: Tensors, about: Mapping[str, Any], format: int) -> None:
    """Write `tensors` atomically, with the JSON values in `about` and the number `format`."""
    arrays = {name: np.array(array, order="C") for name, array in tensors.items()}
    about_text = json.dumps({"format": format, **about})
    header = {"about": about_text, "sha256": _checksum(arrays, about_text)}
    with replacing(path) as scratch:
        scratch.write_bytes(save(arrays, header))


def load_tensors(path: Path, format: int, fix: str) -> tuple[Tensors, dict[str, Any]]:
    """Read the tensors and the metadata that `save_tensors` wrote.

    Args:
        path: The file.
        format: The newest format number that the caller can read.
        fix: The advice that ends the error if the file is missing or damaged.

    Raises:
        InputError: The file is missing, damaged or of a newer format.
    """
    try:
        # safetensors cannot open a path that is not Unicode, so we give it the bytes. It then
        # returns no metadata, so we read that ourselves.
        content = path.read_bytes()
        tensors = load(content)
        header = _header_metadata(content)
        is_intact = header["sha256"] == _checksum(tensors, header["about"])
    except (OSError, SafetensorError, KeyError, TypeError):
        is_intact = False
    with located(path):
        if not is_intact:
            raise InputError(f"the file is {'damaged' if path.exists() else 'missing'}; {fix}")
        about = json.loads(header["about"])
        check_format(about.pop("format", None), format)
    return tensors, about


def _header_metadata(content: bytes) -> dict[str, str]:
    header_length = int.from_bytes(content[:_HEADER_START], "little")
    header = json.loads(content[_HEADER_START : _HEADER_START + header_length])
    metadata: dict[str, str] = header["__metadata__"]
    return metadata


def _checksum(tensors: Tensors, about_text: str) -> str:
    checksum = hashlib.sha256(about_text.encode())
    for name, array in sorted(tensors.items()):
        checksum.update(f"{name} {array.dtype} {array.shape}".encode())
        checksum.update(array.tobytes())
    return checksum.hexdigest()
