# SPDX-License-Identifier: Apache-2.0
"""A checkpoint's bytes: a preamble, a JSON header, raw values, and a SHA-256 of all three."""

from __future__ import annotations

import hashlib
import io
import json
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tensorlet.core import dtypes, errors
from tensorlet.core.dtypes import Array
from tensorlet.io import gfile
from tensorlet.io.atomic import write_atomically

VERSION = 2
_MAGIC = b"tensorlet checkpoint"
_PREAMBLE = struct.Struct(f"<{len(_MAGIC)}sIQ")  # The magic, the version, the header's length.
_DIGEST_SIZE = hashlib.sha256().digest_size
_DTYPES = {dtype.name: dtype for dtype in dtypes.VALUES}


@dataclass
class Snapshot:
    """What a checkpoint holds, by key: the path of attribute names that leads to an object."""

    values: dict[str, Array] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    """For an object that several paths lead to, maps each further path to its key."""
    optimizers: dict[str, list[str]] = field(default_factory=dict)
    """The names of each optimizer's slots."""
    trained: dict[str, list[str]] = field(default_factory=dict)
    """The keys of each optimizer's variables, in the order in which it was given them."""
    unbuilt: list[str] = field(default_factory=list)
    """The keys of the modules that had not made their variables yet."""
    version: int = VERSION


def write(path: str, snapshot: Snapshot) -> None:
    write_atomically(path, _with_digest(_chunks(snapshot)))


def read(path: str) -> Snapshot:
    """The whole checkpoint, verified."""
    with gfile.GFile(path, "rb") as file:
        preamble = file.read(_PREAMBLE.size)
        if len(preamble) < _PREAMBLE.size or not preamble.startswith(_MAGIC):
            raise errors.DataLossError(f"{path} is damaged, or is no tensorlet checkpoint")
        rest = memoryview(file.read())
    body = rest[:-_DIGEST_SIZE]
    digest = hashlib.sha256(preamble)
    digest.update(body)
    if digest.digest() != bytes(rest[-_DIGEST_SIZE:]):
        raise errors.DataLossError(f"{path} is damaged: its checksum does not match its content")
    _, version, header_size = _PREAMBLE.unpack(preamble)
    if not 1 <= version <= VERSION:
        raise errors.UnimplementedError(
            f"{path} has format version {version}, and this tensorlet reads up to {VERSION}: "
            "upgrade it"
        )
    try:
        return _decode(json.loads(bytes(body[:header_size])), body[header_size:], version)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise errors.DataLossError(f"{path} has a malformed header: {error!r}") from error


def _chunks(snapshot: Snapshot) -> Iterator[bytes]:
    header = {
        "values": [_describe(key, array) for key, array in snapshot.values.items()],
        "aliases": snapshot.aliases,
        "optimizers": snapshot.optimizers,
        "trained": snapshot.trained,
        "unbuilt": snapshot.unbuilt,
    }
    encoded = json.dumps(header).encode()
    yield _PREAMBLE.pack(_MAGIC, VERSION, len(encoded)) + encoded
    for array in snapshot.values.values():
        if array.dtype == object:
            yield b"".join(array.flat)
        else:
            yield array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()


def _describe(key: str, array: Array) -> dict[str, Any]:
    entry = {"key": key, "dtype": dtypes.OF_VALUE[array.dtype].name, "shape": array.shape}
    if array.dtype == object:
        return {**entry, "lengths": [len(string) for string in array.flat]}
    return entry


def _with_digest(chunks: Iterator[bytes]) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
        yield chunk
    yield digest.digest()


def _decode(header: dict[str, Any], data: memoryview, version: int) -> Snapshot:
    values = {}
    for entry in header["values"]:
        values[entry["key"]], data = _take_array(entry, data)
    if data:
        raise ValueError(f"{len(data)} bytes belong to no value")
    snapshot = Snapshot(
        values, dict(header["aliases"]), dict(header["optimizers"]), version=version
    )
    if version > 1:
        snapshot.trained, snapshot.unbuilt = dict(header["trained"]), list(header["unbuilt"])
    return snapshot


def _take_array(entry: dict[str, Any], data: memoryview) -> tuple[Array, memoryview]:
    """The array at the start of `data`, and what follows it."""
    dtype = np.dtype(_DTYPES[entry["dtype"]].as_numpy_dtype)
    is_text = dtype.kind == "O"
    size = sum(entry["lengths"]) if is_text else math.prod(entry["shape"]) * dtype.itemsize
    if not 0 <= size <= len(data):
        raise ValueError(f"{entry['key']} needs {size} bytes, and {len(data)} are left")
    if is_text:
        flat = np.array(list(map(io.BytesIO(data[:size]).read, entry["lengths"])), object)
    else:
        flat = np.frombuffer(data[:size], dtype.newbyteorder("<")).astype(dtype)
    return flat.reshape(entry["shape"]), data[size:]
