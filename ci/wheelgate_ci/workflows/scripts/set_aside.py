# SPDX-License-Identifier: Apache-2.0
"""Takes out of dist/ the files that the index already has, so that a release can be run again."""

import hashlib
import html
import os
import re
import sys
from pathlib import Path
from typing import Any
from urllib import request
from urllib.error import HTTPError
from urllib.parse import unquote, urljoin, urlsplit

INDEX = os.environ["INDEX"].rstrip("/") + "/"
SERVER = urljoin(INDEX, "/")


class OnThisServer(request.HTTPRedirectHandler):
    # A private index sends unknown projects on to a public one, whose files are not its own.
    def redirect_request(self, *args: Any, **options: Any) -> Any:
        following = super().redirect_request(*args, **options)
        return following if following and following.full_url.startswith(SERVER) else None


def get(url: str, *handlers: request.BaseHandler) -> Any:
    login = request.HTTPPasswordMgrWithPriorAuth()
    if password := os.environ.get("INDEX_PASSWORD"):
        user = os.environ["INDEX_USERNAME"]
        login.add_password(None, SERVER, user, password, is_authenticated=True)
    opener = request.build_opener(request.HTTPBasicAuthHandler(login), *handlers)
    headers = {"Accept": "text/html", "Cache-Control": "max-age=0"}
    return opener.open(request.Request(url, headers=headers), timeout=60)


def links(project: str) -> dict[str, str]:
    try:
        page = get(f"{INDEX}{project}/", OnThisServer())
    except HTTPError as error:
        if error.code == 404 or error.code < 400:
            return {}
        sys.exit(f"cannot read the index's page for {project}: {error}")
    found = re.findall(r"""href=["']([^"']+)""", page.read().decode())
    urls = [urljoin(page.url, html.unescape(each)) for each in found]
    return {unquote(urlsplit(url).path).rpartition("/")[2].lower(): url for url in urls}


def sha256(url: str) -> str:
    listed = re.search(r"#sha256=(\w+)", url)
    return listed[1].lower() if listed else hashlib.sha256(get(url).read()).hexdigest()


files = sorted(Path("dist").glob("[!.]*"))
name = files[0].name.rsplit("-", 1)[0] if files[0].suffix == ".gz" else files[0].name.split("-")[0]
listed = links(re.sub(r"[-_.]+", "-", name).lower())
for file in files:
    if url := listed.get(file.name.lower()):
        if sha256(url) != hashlib.sha256(file.read_bytes()).hexdigest():
            sys.exit(f"{file.name} is on the index with other bytes; nothing was uploaded")
        print(f"{file.name} is on the index already")
        file.unlink()
with open(os.environ["GITHUB_OUTPUT"], "a") as output:
    print(f"remaining={sum(file.exists() for file in files)}", file=output)
