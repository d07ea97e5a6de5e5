# SPDX-License-Identifier: Apache-2.0
"""What stands in for GitHub's services under act: `act_stand_ins.py NAME [ARGUMENT...]`.

They keep their data in the folder STATE, where a test also leaves the faults that it wants.
"""

import glob
import json
import os
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import urlsplit

STATE = Path(os.environ["STATE"])
INPUTS = json.loads(os.environ.get("INPUTS", "{}"))


def upload_artifact():
    found = [Path(each) for each in glob.glob(INPUTS["path"])]
    files = [file for each in found for file in (each.iterdir() if each.is_dir() else [each])]
    assert files or INPUTS["if-no-files-found"] == "ignore", "no files were found"
    identifier = str(os.getpid())
    folder = STATE / "artifacts" / identifier / INPUTS["name"]
    folder.mkdir(parents=True)
    for file in files:
        shutil.copy(file, folder)
    with open(os.environ["GITHUB_OUTPUT"], "a") as output:
        print(f"artifact-id={identifier}", file=output)


def download_artifact():
    for folder in STATE.glob("artifacts/*/*"):
        by_id = folder.parent.name in INPUTS["artifact-ids"].split(",")
        if by_id or fnmatch(folder.name, INPUTS["pattern"]):
            below = "" if INPUTS["merge-multiple"] in (True, "true") else folder.name
            shutil.copytree(folder, Path(INPUTS["path"], below), dirs_exist_ok=True)


def gh_action_pypi_publish():
    assert urlsplit(INPUTS["repository-url"]).hostname == "127.0.0.1"
    files = sorted(glob.glob("dist/*"), key=lambda name: not name.endswith(".whl"))
    dies = STATE / "die-after-one-file"
    login = ["--username", INPUTS["user"], "--password", INPUTS["password"]]
    twine = ["twine", "upload", "--non-interactive", "--repository-url", INPUTS["repository-url"]]
    subprocess.run([*twine, *login, *(files[:1] if dies.exists() else files)], check=True)
    if dies.exists():
        dies.unlink()
        sys.exit("the runner died")


def gh():
    """Published releases are immutable here."""
    words, file = sys.argv[2:], STATE / "release.json"
    if words[:2] == ["run", "list"]:
        last = STATE / "last-nightly"
        print(last.read_text() if last.exists() else "")
        return
    assert (words[0], os.environ["GH_REPO"]) == ("release", "acme/demo")
    if words[1] == "create":
        notes = Path(words[words.index("--notes-file") + 1]).read_text()
        release = {"tag": words[2], "draft": "--draft" in words, "notes": notes, "assets": []}
    else:
        release = json.loads(file.read_text())
    if words[1] == "upload":
        assert release["draft"], "an immutable release takes no files"
        release["assets"] = sorted(Path(each).name for each in words[3:] if each[0] != "-")
    if words[1] == "edit":
        release.update((word[2:].split("=")[0], word.endswith("=true")) for word in words[3:])
    file.write_text(json.dumps(release))


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")]()
