# SPDX-License-Identifier: Apache-2.0
"""Where packages come from: the user's uv and pip configuration, as variables that uv obeys.

uv does not read pip's configuration, and is run away from the project so that the project's
overrides and sources cannot change an install. This carries over the indexes and nothing else.
"""

from __future__ import annotations

import configparser
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from wheelgate.config.project import Project, parse_toml
from wheelgate.errors import UsageError

_TRUE = ("1", "true", "yes", "on", "y", "t")
# uv has no variable for --no-index, but finds nothing in a folder that holds no project pages.
_EMPTY_INDEX = Path(__file__).absolute().parent.as_uri()


@dataclass
class _Sources:
    default: str = ""
    extra: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    no_index: bool = False


def index_variables(project: Project | None = None) -> dict[str, str]:
    """Variables that make uv, in any folder, use the indexes that the user has configured.

    Extra indexes and wheelhouses add up. The default index is uv's if uv has one, else pip's.
    """
    options = _pip_options()
    pip = _pip_sources(options)
    uv = [_uv_variables(), *_uv_files(project)]
    layers = [*uv, pip]
    variables = {
        "UV_DEFAULT_INDEX": next((each.default for each in layers if each.default), ""),
        "UV_INDEX": " ".join(dict.fromkeys(url for each in layers for url in each.extra)),
        "UV_FIND_LINKS": ",".join(dict.fromkeys(url for each in layers for url in each.links)),
    }
    if any(each.no_index for each in layers):
        variables.update(UV_DEFAULT_INDEX=_EMPTY_INDEX, UV_INDEX=_EMPTY_INDEX)
    unless_set = {
        "SSL_CERT_FILE": _existing_file(options.get("cert", "")),
        "SSL_CLIENT_CERT": _existing_file(options.get("client-cert", "")),
        "UV_INSECURE_HOST": " ".join(options.get("trusted-host", "").split()),
        "ALL_PROXY": options.get("proxy", ""),
    }
    if pip.extra and not any(each.extra for each in uv):
        # pip takes the best version from any index, where uv stops at the first with the name.
        unless_set["UV_INDEX_STRATEGY"] = "unsafe-best-match"
    variables.update({name: os.environ.get(name) or value for name, value in unless_set.items()})
    return {name: value for name, value in variables.items() if value}


def has_index(project: Project | None = None) -> bool:
    """Whether packages come from any index, and not from wheelhouses alone."""
    return index_variables(project).get("UV_INDEX") != _EMPTY_INDEX


def _existing_file(name: str) -> str:
    path = os.path.abspath(os.path.expanduser(name))
    return path if os.path.isfile(path) else ""


def _locations(written: Iterable[str], base: Path) -> list[str]:
    """Each as a URL that holds in any folder. A missing local path is skipped, as pip skips it."""
    found = []
    for location in filter(None, written):
        if location.startswith("file:"):
            from urllib.request import url2pathname

            location = url2pathname(urlsplit(location).path)
        path = base / os.path.expanduser(location)
        if "://" in location:
            found.append(location)
        elif path.exists():
            found.append(path.resolve().as_uri())
    return found


def _default_index(written: str, base: Path) -> str:
    """A default index that is missing must not give way to the public one."""
    return next(iter(_locations([written], base)), _EMPTY_INDEX) if written else ""


def _configuration_folders() -> Iterator[Path]:
    """The system's folders, then the user's."""
    if sys.platform == "win32":
        yield from (Path(os.environ.get(name, "")) for name in ("PROGRAMDATA", "APPDATA"))
    else:
        yield from map(Path, (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"))
        yield Path("/etc")
        yield Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))


def _pip_files() -> list[str]:
    """In rising order of precedence."""
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    if chosen == os.devnull:
        return []
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    homes = ["/etc", "/Library/Application Support/pip", "~/.pip", "~/pip"]
    folders = [*homes, *(str(folder / "pip") for folder in _configuration_folders())]
    folders += ["~/Library/Application Support/pip", sys.prefix]
    return [*(os.path.expanduser(Path(folder, name)) for folder in folders), chosen]


def _pip_options() -> dict[str, str]:
    parser = configparser.RawConfigParser()
    try:
        parser.read(_pip_files(), encoding="utf-8-sig")
    except (configparser.Error, UnicodeDecodeError) as error:
        raise UsageError(f"cannot read pip's configuration: {error}") from None
    options = [
        item for name in ("global", "install") if name in parser for item in parser.items(name)
    ]
    options += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-"): value.strip() for name, value in options if value}


def _pip_sources(options: Mapping[str, str]) -> _Sources:
    here = Path.cwd()
    return _Sources(
        _default_index(options.get("index-url", ""), here),
        _locations(options.get("extra-index-url", "").split(), here),
        _locations(options.get("find-links", "").split(), here),
        options.get("no-index", "").lower() in _TRUE,
    )


def _uv_variables() -> _Sources:
    here, get = Path.cwd(), os.environ.get
    extra = [*get("UV_INDEX", "").split(), *get("UV_EXTRA_INDEX_URL", "").split()]
    return _Sources(
        _default_index(get("UV_DEFAULT_INDEX") or get("UV_INDEX_URL", ""), here),
        [url for each in extra for url in _locations([each], here) or [each]],
        _locations(get("UV_FIND_LINKS", "").split(","), here),
        get("UV_NO_INDEX", "").lower() in _TRUE,
    )


def _uv_files(project: Project | None) -> Iterator[_Sources]:
    """In falling order of precedence."""
    if os.environ.get("UV_CONFIG_FILE"):
        files = [Path(os.environ["UV_CONFIG_FILE"]).absolute()]
    elif os.environ.get("UV_NO_CONFIG", "").lower() in _TRUE:
        return
    else:
        files = [folder / "uv" / "uv.toml" for folder in _configuration_folders()][::-1]
        if project and (project.root / "uv.toml").is_file():
            files.insert(0, project.root / "uv.toml")
        elif project:
            yield _uv_table(project.table("tool.uv"), project.root)
    for file in filter(Path.is_file, files):
        yield _uv_table(parse_toml(file.read_bytes(), str(file)), file.parent)


def _uv_table(table: Mapping[str, Any], base: Path) -> _Sources:
    table = {**table, **table.get("pip", {})}
    sources = _Sources(
        _default_index(table.get("index-url", ""), base),
        _locations(table.get("extra-index-url", []), base),
        _locations(table.get("find-links", []), base),
        table.get("no-index", False),
    )
    for index in table.get("index", []):
        for url in [] if index.get("explicit") else _locations([index.get("url", "")], base):
            # uv looks up an index's credentials by its name.
            named = f"{index['name']}={url}" if "name" in index else url
            if index.get("format") == "flat":
                sources.links.append(url)
            elif index.get("default"):
                sources.default = named
            else:
                sources.extra.append(named)
    return sources
