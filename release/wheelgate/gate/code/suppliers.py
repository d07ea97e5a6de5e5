# SPDX-License-Identifier: Apache-2.0
"""Which requirement supplies a module, as far as names can tell."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from packaging.requirements import Requirement

# Modules whose name says nothing of the distribution that has them.
_DISTRIBUTIONS = {
    "bs4": "beautifulsoup4",
    "bson": "pymongo",
    "crypto": "pycryptodome",
    "cv2": "opencv",
    "distutils": "setuptools",
    "fitz": "pymupdf",
    "gi": "pygobject",
    "gridfs": "pymongo",
    "mpl_toolkits": "matplotlib",
    "mysqldb": "mysqlclient",
    "osgeo": "gdal",
    "past": "future",
    "pil": "pillow",
    "pkg_resources": "setuptools",
    "pylab": "matplotlib",
    "pythoncom": "pywin32",
    "pywintypes": "pywin32",
    "pywt": "pywavelets",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "tlz": "toolz",
    "win32": "pywin32",
}
# Usually installed on a developer's machine, and so the ones that go undeclared.
_FAMILIAR = {
    *_DISTRIBUTIONS,
    *("attr", "click", "dateutil", "importlib_metadata", "importlib_resources", "jinja2"),
    *("matplotlib", "numpy", "packaging", "pandas", "pip", "pytest", "pytz", "requests", "scipy"),
    *("setuptools", "six", "toml", "tomli", "tqdm", "typing_extensions", "wheel", "yaml"),
}
# Libraries that are part of another's own API, so that its users import them without a requirement.
_COMES_WITH = {
    "aiobotocore": "aiohttp botocore urllib3",
    "boto3": "botocore s3transfer urllib3",
    "botocore": "urllib3",
    "celery": "kombu",
    "django": "asgiref",
    "djangorestframework": "django",
    "fastapi": "pydantic starlette",
    "flask": "click jinja2 markupsafe werkzeug",
    "ipython": "traitlets",
    "jinja2": "markupsafe",
    "matplotlib": "PIL cycler numpy",
    "pandas": "numpy",
    "pydantic": "pydantic_core",
    "pytest": "pluggy",
    "requests": "urllib3",
    "scikit-learn": "numpy scipy",
    "scipy": "numpy",
    "sphinx": "docutils",
}
# Shorter names occur inside unrelated ones by chance.
_SHORTEST_PART = 3


def is_familiar(module: str) -> bool:
    """Whether the distribution that has this module is known by name."""
    return module.partition(".")[0].lower() in _FAMILIAR


def brings(distribution: str, module: str) -> bool:
    """Whether a distribution is known to be unusable without the top-level module."""
    return module in _COMES_WITH.get(distribution, "").split()


def suppliers(module: str, requirements: Iterable[Requirement]) -> list[Requirement]:
    """The requirements that are named like the module, such as PyYAML for `yaml`."""
    parts = re.sub(r"^win32\w+", "win32", module.lower()).split(".")
    names = [_DISTRIBUTIONS.get(parts[0], parts[0]), *parts[1:2] * (parts[0] == "google")]
    return [each for each in requirements if any(alike(name, each.name) for name in names)]


@lru_cache(maxsize=4096)
def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def alike(first: str, second: str) -> bool:
    """Whether one name contains the other, ignoring case and punctuation."""
    short, long = sorted((_letters(first), _letters(second)), key=len)
    return short in long if len(short) >= _SHORTEST_PART else long in (short, f"py{short}")
