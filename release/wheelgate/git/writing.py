# SPDX-License-Identifier: Apache-2.0
"""Writes blobs and commits into a bare repository of our own, through `git fast-import`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from wheelgate.errors import Refusal
from wheelgate.git import store
from wheelgate.git.environment import without_configuration
from wheelgate.git.objects import CommitDraft, blob_id, encode_path
from wheelgate.git.runner import Git

_SCRATCH_REF = b"refs/scratch"
# Deflating is the largest cost of writing many objects.
_FAST_IMPORT = ["-c", "pack.compression=1", "fast-import", "--quiet", "--done"]
_FAST_IMPORT += ["--date-format=raw-permissive"]
# Without this, glibc hands zlib's buffers back to the system after every object.
_KEEP_HEAP = {"MALLOC_TOP_PAD_": str(16 << 20)}
# So few blobs are written together with the commits, which saves a process.
_FEW_BLOBS = 200


class WritableStore(store.ObjectStore):
    """A bare SHA-1 repository in the cache. None of the user's git configuration applies to it."""

    def __init__(self, folder: Path) -> None:
        super().__init__(Git(folder, {**without_configuration(), "GIT_DIR": str(folder)}))
        self.folder = folder
        self._unwritten: dict[str, bytes] = {}
        self._unwritten_bytes = 0

    def add_blob(self, data: bytes) -> str:
        """Store a file's content and return its id. It is written with the next batch."""
        blob = blob_id(data)
        self._unwritten[blob] = data
        self._unwritten_bytes += len(data)
        if self._unwritten_bytes > store.BATCH_BYTES:
            self._write_blobs()
        return blob

    def add_commits(self, parent: str | None, drafts: Sequence[CommitDraft]) -> list[str]:
        """Write a chain of commits on top of `parent`, and return their ids. No ref moves."""
        stream = [b"reset %s\n" % _SCRATCH_REF, b"from %s\n" % parent.encode() if parent else b""]
        for draft in drafts:
            stream += _commit_commands(draft)
        stream.append(b"reset %s\n" % _SCRATCH_REF)
        if len(self._unwritten) > _FEW_BLOBS:
            self._write_blobs()
        return self._fast_import(stream).decode().split()

    def _blobs(self, ids: Sequence[str]) -> Iterator[bytes]:
        if any(each in self._unwritten for each in ids):
            self._write_blobs()
        return super()._blobs(ids)

    def _write_blobs(self) -> None:
        # git would try each blob as a delta of the one before it, which is some other file.
        self._fast_import([], "--depth=0")

    def _fast_import(self, commands: Sequence[bytes], *options: str) -> bytes:
        blobs = [b"blob\n" + _data(data) for data in self._unwritten.values()]
        self._unwritten, self._unwritten_bytes = {}, 0
        stream = b"".join([*blobs, *commands, b"done\n"])
        done = self.git.run(*_FAST_IMPORT, *options, stdin=stream, env=_KEEP_HEAP)
        return done.require("git fast-import").stdout

    def _damaged(self) -> Refusal:
        return Refusal(f"an object is missing from {self.folder}", hint="delete that cache folder")


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _commit_commands(draft: CommitDraft) -> Iterator[bytes]:
    yield b"commit %s\nmark :1\n" % _SCRATCH_REF
    yield b"author %s\ncommitter %s\n" % (bytes(draft.author), bytes(draft.committer))
    yield _data(draft.message)
    for parent in draft.merges:
        yield b"merge %s\n" % parent.encode()
    # Deletions go first, since a folder may take a deleted file's name.
    for path, entry in sorted(draft.edits.items(), key=lambda edit: edit[1] is not None):
        command = f"M {entry.mode} {entry.id}" if entry else "D"
        quoted = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        yield encode_path(f'{command} "{quoted}"\n')
    yield b"\nget-mark :1\n"
