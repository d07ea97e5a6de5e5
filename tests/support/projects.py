# SPDX-License-Identifier: Apache-2.0
"""Small projects for the usual build backends, as maps of path to content."""

BACKENDS = {
    "flit": ("flit_core", "flit_core.buildapi"),
    "hatchling": ("hatchling", "hatchling.build"),
    "pdm": ("pdm-backend", "pdm.backend"),
    "poetry": ("poetry-core", "poetry.core.masonry.api"),
    "setuptools": ("setuptools", "setuptools.build_meta"),
}


def project(backend="flit", version="1.0", *, plugins=(), extra=""):
    """The files of `demo`. Without a version it is dynamic; `extra` continues `[project]`."""
    requirement, module = BACKENDS[backend]
    declaration = f'version = "{version}"' if version else 'dynamic = ["version"]'
    return {
        "pyproject.toml": (
            f'[build-system]\nrequires = {[requirement, *plugins]}\nbuild-backend = "{module}"\n\n'
            f'[project]\nname = "demo"\n{declaration}\ndescription = "A demo"\n'
            f'readme = "README.md"\nrequires-python = ">=3.9"\n{extra}\n'
        ),
        "README.md": "A demo.\n",
        "demo/__init__.py": f'__version__ = "{version}"\n' if version else "",
    }


def versioned_by_git(backend="setuptools"):
    """A project whose backend writes demo/_version.py from the tags."""
    plugin, settings = {
        "setuptools": (
            "setuptools-scm",
            '[tool.setuptools_scm]\nversion_file = "demo/_version.py"',
        ),
        "hatchling": (
            "hatch-vcs",
            '[tool.hatch.version]\nsource = "vcs"\n'
            '[tool.hatch.build.hooks.vcs]\nversion-file = "demo/_version.py"',
        ),
    }[backend]
    return {
        **project(backend, None, plugins=[plugin], extra=settings),
        "demo/__init__.py": "from demo._version import __version__\n",
    }


def with_own_backend(root_files=None, *, before_wheel="pass"):
    """A project whose in-tree backend needs nothing installed, and knows no standard table."""
    backend = f"""
import os, tarfile, zipfile
def build_sdist(out, config_settings=None):
    open("PKG-INFO", "w").write("Metadata-Version: 2.1\\nName: demo\\nVersion: 1.0\\n")
    with tarfile.open(os.path.join(out, "demo-1.0.tar.gz"), "w:gz") as sdist:
        sdist.add(".", "demo-1.0", filter=lambda m: None if m.name.endswith("/.git") else m)
    return "demo-1.0.tar.gz"
def build_wheel(out, config_settings=None, metadata_directory=None):
    name = "demo-1.0-py3-none-any.whl"
    {before_wheel}
    with zipfile.ZipFile(os.path.join(out, name), "w") as wheel:
        wheel.write("demo.py")
        info = "demo-1.0.dist-info/"
        wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\\nName: demo\\nVersion: 1.0\\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(info + "RECORD", "")
    return name
"""
    return {
        "pyproject.toml": (
            '[build-system]\nrequires = []\nbuild-backend = "own"\nbackend-path = ["tools"]\n'
        ),
        "tools/own.py": backend,
        "demo.py": '__version__ = "1.0"\n',
        **(root_files or {}),
    }
