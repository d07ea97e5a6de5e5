# SPDX-License-Identifier: Apache-2.0
"""A RAM cache of the blocks of remote files."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field

Fetch = Callable[[int, int], bytes]


@dataclass(eq=False)
class _Block:
    name: str
    index: int
    fetched_at: float
    content: Future[bytes] = field(default_factory=Future)


@dataclass
class _File:
    signature: Hashable
    blocks: dict[int, _Block] = field(default_factory=dict)


class BlockCache:
    """Keeps the most recently read blocks, up to `max_bytes`, for `max_staleness` seconds.

    Threads that want the same block share one fetch, and no lock is held while it runs.
    As in TensorFlow, a `max_bytes` of 0 keeps nothing and a `max_staleness` of 0 sets no age limit.
    """

    def __init__(
        self,
        block_size: int = 8 << 20,
        max_bytes: int = 128 << 20,
        max_staleness: float = 300,
        *,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._clock = clock
        self._lock = threading.RLock()
        self._files: dict[str, _File] = {}
        self._sizes: OrderedDict[_Block, int] = OrderedDict()  # least recently used first
        self._size = 0
        self.configure(block_size=block_size, max_bytes=max_bytes, max_staleness=max_staleness)

    def configure(
        self,
        *,
        block_size: int | None = None,
        max_bytes: int | None = None,
        max_staleness: float | None = None,
    ) -> None:
        """Changes the limits that are given, and empties the cache."""
        if block_size is not None and block_size < 1:
            raise ValueError(f"block_size must be at least 1, not {block_size}")
        for name, limit in (("max_bytes", max_bytes), ("max_staleness", max_staleness)):
            if limit is not None and limit < 0:
                raise ValueError(f"{name} must be at least 0, not {limit}")
        with self._lock:
            self.flush()
            if block_size is not None:
                self._block_size = block_size
            if max_bytes is not None:
                self._max_bytes = max_bytes
            if max_staleness is not None:
                self._max_staleness = max_staleness

    @property
    def block_size(self) -> int:
        return self._block_size

    @property
    def max_bytes(self) -> int:
        return self._max_bytes

    @property
    def max_staleness(self) -> float:
        return self._max_staleness

    @property
    def size(self) -> int:
        """The bytes held now."""
        return self._size

    def read(self, name: str, signature: Hashable, offset: int, length: int, fetch: Fetch) -> bytes:
        """Returns up to `length` bytes of a file, from `offset`.

        `fetch(start, stop)` gives the bytes that are not cached, and fewer at the file's end.
        A `signature` other than the last one given for `name` drops that file's blocks.
        """
        if offset < 0 or length < 0:
            raise ValueError(f"cannot read {length} bytes from offset {offset} of {name}")
        if length and self._max_bytes < self._block_size:
            return fetch(offset, offset + length)
        pieces = []
        while length:
            content, start, is_last = self._block_at(name, signature, offset, fetch)
            piece = memoryview(content)[offset - start : offset - start + length]
            pieces.append(piece)
            offset += len(piece)
            length -= len(piece)
            if is_last:
                break
        return b"".join(pieces)

    def remove_file(self, name: str) -> None:
        """Drops one file's blocks."""
        with self._lock:
            if name in self._files:
                for block in list(self._files[name].blocks.values()):
                    self._drop(block)

    def flush(self) -> None:
        """Drops every block."""
        with self._lock:
            self._files.clear()
            self._sizes.clear()
            self._size = 0

    def _block_at(
        self, name: str, signature: Hashable, offset: int, fetch: Fetch
    ) -> tuple[bytes, int, bool]:
        """Returns the block that holds `offset`, its start, and whether it is the last."""
        with self._lock:
            size = self._block_size
            block, is_new = self._claim(name, signature, offset // size)
        start = block.index * size
        if is_new:
            self._fill(block, lambda: fetch(start, start + size))
        content = block.content.result()
        return content, start, len(content) < size

    def _claim(self, name: str, signature: Hashable, index: int) -> tuple[_Block, bool]:
        file = self._files.get(name)
        if file and (file.signature != signature or self._is_stale(file.blocks.get(index))):
            self.remove_file(name)
        blocks = self._files.setdefault(name, _File(signature)).blocks
        if index in blocks:
            if blocks[index] in self._sizes:
                self._sizes.move_to_end(blocks[index])
            return blocks[index], False
        blocks[index] = _Block(name, index, self._clock())
        return blocks[index], True

    def _is_stale(self, block: _Block | None) -> bool:
        return block is not None and 0 < self._max_staleness < self._clock() - block.fetched_at

    def _fill(self, block: _Block, fetch: Callable[[], bytes]) -> None:
        content = b""
        try:
            content = fetch()
            block.content.set_result(content)
        except BaseException as error:
            block.content.set_exception(error)
        with self._lock:
            file = self._files.get(block.name)
            if file is None or file.blocks.get(block.index) is not block:
                return  # Dropped while on its way, so it may be out of date already.
            if not content:
                self._drop(block)
                return
            self._sizes[block] = len(content)
            self._size += len(content)
            while self._size > self._max_bytes:
                self._drop(next(iter(self._sizes)))

    def _drop(self, block: _Block) -> None:
        self._size -= self._sizes.pop(block, 0)
        blocks = self._files[block.name].blocks
        del blocks[block.index]
        if not blocks:
            del self._files[block.name]


read_cache = BlockCache()
"""The cache that every remote read of `gfile` passes."""
