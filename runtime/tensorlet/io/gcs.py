# SPDX-License-Identifier: Apache-2.0
"""Google Cloud Storage, through gcsfs.

A directory is a prefix of object names. An empty one is marked, as TensorFlow marks it, by an
object whose name ends in a slash.
"""

from __future__ import annotations

import asyncio
import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from datetime import datetime
from typing import IO, TYPE_CHECKING, Any

from tensorlet.core import errors
from tensorlet.extras import needs_extra
from tensorlet.io.appending import Attempt, Info
from tensorlet.io.backend import DirectoryEntry, os_error, split_scheme
from tensorlet.io.block_cache import read_cache
from tensorlet.io.remote import FsspecBackend

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

_PAGE_SIZE = 1000  # The most that the service returns at once.
_APPENDS = "tensorlet-appends"  # Metadata that lists the latest appends as OFFSET:TOKEN.
_MOST_LISTED = 32
_ERRORS_BY_STATUS: dict[int, type[errors.OpError]] = {
    400: errors.InvalidArgumentError,
    401: errors.UnauthenticatedError,
    409: errors.AbortedError,
    429: errors.ResourceExhaustedError,
}


def default_filesystem() -> AbstractFileSystem:
    """gcsfs as the user has configured it; for an emulator, with no search for credentials."""
    options = {}
    if os.environ.get("STORAGE_EMULATOR_HOST"):
        options["token"] = "anon"
        # Its telemetry asks the cloud's metadata server, whatever the token.
        os.environ.setdefault("GCSFS_NO_TELEMETRY", "1")
    with needs_extra("gcs", "gs://"):
        # The class at the package's top also calls a gRPC service, which emulators lack.
        from gcsfs.core import GCSFileSystem
    return GCSFileSystem(**options)


class GcsBackend(FsspecBackend):
    def entries(
        self, path: str, prefix: str = "", limit: int | None = None
    ) -> list[DirectoryEntry]:
        bucket, key = _bucket_and_key(path)
        folder = f"{key}/" if key else ""
        children: set[DirectoryEntry] = set()
        token = None
        while limit is None or len(children) < limit:
            # The directory's own marker may take one place on the first page.
            wanted = _PAGE_SIZE if limit is None else limit - len(children) + (token is None)
            page = self._page(bucket, folder + prefix, wanted, token)
            names = [item["name"] for item in page.get("items", ())] + page.get("prefixes", [])
            for name in names:
                child, slash, _ = name.removeprefix(folder).partition("/")
                if child:
                    children.add(DirectoryEntry(child, bool(slash)))
            token = page.get("nextPageToken")
            if not token:
                break
        if not children and not self._is_directory(bucket, key):
            raise os_error(errno.ENOENT)
        return sorted(children)[:limit]

    def makedirs(self, path: str) -> None:
        bucket, key = _bucket_and_key(path)
        if key:
            with contextlib.suppress(FileNotFoundError):
                self._fs.pipe_file(f"{bucket}/{key}/", b"")
                return
        raise errors.NotFoundError(f"{path}: there is no such bucket")

    def remove(self, path: str) -> None:
        # gcsfs repeats a request after a 5xx, and the first may have deleted the object.
        with contextlib.suppress(FileNotFoundError):
            super().remove(path)
        read_cache.remove_file(path)

    def is_link(self, path: str) -> bool:
        return False

    def _native(self, path: str) -> str:
        return "/".join(_bucket_and_key(path))

    def _info(self, path: str) -> Info:
        """Takes one request for a file, and one more for a directory of any size."""
        bucket, key = _bucket_and_key(path)
        name = self._native(path)
        if key and not path.endswith("/"):
            with contextlib.suppress(FileNotFoundError):
                found = self._fs.call("GET", "b/{}/o/{}", bucket, key, json_out=True)
                return {
                    "name": name,
                    "type": "file",
                    "size": int(found["size"]),
                    "generation": found["generation"],
                    "is_compressed": found.get("contentEncoding") == "gzip",
                    "content_type": found.get("contentType"),
                    "metadata": found.get("metadata") or {},
                    "mtime": datetime.fromisoformat(found["updated"].replace("Z", "+00:00")),
                }
        if not self._is_directory(bucket, key):
            raise os_error(errno.ENOENT)
        return {"name": name, "type": "directory", "size": 0}

    def _is_directory(self, bucket: str, key: str) -> bool:
        token = None
        while True:
            page = self._page(bucket, f"{key}/" if key else "", 1, token)
            if not key or page.get("items") or page.get("prefixes"):
                return True
            token = page.get("nextPageToken")  # A page may be empty and not the last.
            if not token:
                return False

    def _page(self, bucket: str, prefix: str, size: int, token: str | None) -> dict[str, Any]:
        page: dict[str, Any] = self._fs.call(
            "GET",
            "b/{}/o",
            bucket,
            prefix=prefix or None,
            delimiter="/",
            maxResults=min(size, _PAGE_SIZE),
            pageToken=token,
            json_out=True,
        )
        return page

    def _upload(self, path: str, content: IO[bytes], **options: Any) -> None:
        # An object appears whole or not at all only if its size is known beforehand.
        with tempfile.TemporaryDirectory() as folder:
            staged = os.path.join(folder, "upload")
            with open(staged, "wb") as file:
                shutil.copyfileobj(content, file)
            self._fs.put_file(staged, self._native(path), **options)

    def extend(self, path: str, version: Info | None, content: IO[bytes], attempt: Attempt) -> None:
        """Uploads only the new bytes; the service joins them to the object."""
        metadata = {} if version is None else version["metadata"]
        listed = [*metadata.get(_APPENDS, "").split(), f"{attempt.offset}:{attempt.token}"]
        metadata = {**metadata, _APPENDS: " ".join(listed[-_MOST_LISTED:])}
        if version is None:
            self._upload(path, content, mode="create", metadata=metadata)
            return
        if version["is_compressed"]:
            raise errors.FailedPreconditionError(
                f"{path} is gzip-encoded, so it cannot be appended to"
            )
        bucket, key = _bucket_and_key(path)
        suffix = f".{attempt.token}.append"
        request = {
            "sourceObjects": [{"name": key}, {"name": key + suffix}],
            "destination": {"contentType": version["content_type"], "metadata": metadata},
        }
        try:
            self._upload(path + suffix, content)
            condition = {"ifGenerationMatch": version["generation"]}
            self._fs.call("POST", "b/{}/o/{}/compose", bucket, key, json=request, **condition)
        finally:
            with contextlib.suppress(
                Exception
            ):  # A piece left behind is no reason to append again.
                self.remove(path + suffix)

    def holds(self, path: str, content: IO[bytes], attempt: Attempt) -> bool:
        """Another writer may have put the same bytes at that offset, but not the same token."""
        listed = (self.find(path) or {}).get("metadata", {}).get(_APPENDS, "").split()
        tokens = [x.partition(":")[2] for x in listed if x.startswith(f"{attempt.offset}:")]
        return attempt.token in tokens if tokens else super().holds(path, content, attempt)

    def _move_file(self, source: str, target: str) -> None:
        self.copy(source, target)
        self.remove(source)

    def _remove_empty_directory(self, path: str) -> None:
        bucket, key = _bucket_and_key(path)
        if key:
            with contextlib.suppress(FileNotFoundError):
                self._fs.call("DELETE", "b/{}/o/{}", bucket, f"{key}/")

    @contextlib.contextmanager
    def translated_errors(self, path: str) -> Iterator[None]:
        from aiohttp import ClientError
        from gcsfs.retry import ChecksumError, HttpError
        from google.auth.exceptions import GoogleAuthError
        from requests import RequestException

        with super().translated_errors(path):
            try:
                yield
            except HttpError as error:
                kind = _ERRORS_BY_STATUS.get(error.code, errors.UnavailableError)
                raise kind(f"{path}: {error}") from error
            except (ClientError, RequestException) as error:  # gcsfs makes status 502 the latter.
                raise errors.UnavailableError(f"{path}: {error!r}") from error
            except asyncio.TimeoutError as error:
                raise errors.DeadlineExceededError(f"{path}: the service did not answer") from error
            except ChecksumError as error:
                raise errors.DataLossError(f"{path}: {error}") from error
            except GoogleAuthError as error:
                raise errors.UnauthenticatedError(f"{path}: {error}") from error
            except OSError as error:
                if str(error).startswith("Forbidden"):  # gcsfs gives status 403 no class.
                    raise errors.PermissionDeniedError(f"{path}: {error}") from error
                raise


def _bucket_and_key(path: str) -> tuple[str, str]:
    bucket, _, key = split_scheme(path)[1].partition("/")
    if not bucket:
        raise errors.InvalidArgumentError(f"{path} names no bucket")
    return bucket, key.rstrip("/")
