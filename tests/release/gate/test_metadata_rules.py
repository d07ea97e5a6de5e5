# SPDX-License-Identifier: Apache-2.0
import pytest

from support.gate import assert_covers, each_of, error, sound, warning
from support.wheels import metadata
from wheelgate.gate.rules.wheel import metadata as metadata_rules
from wheelgate.gate.rules.wheel import tags

PLAIN = metadata()


def meta(text):
    return {"{info}/METADATA": text}


def described(text, *headers):
    return meta(metadata("demo", "1.0", *headers, description=text))


def scripts(text):
    return {"{info}/entry_points.txt": f"[console_scripts]\n{text}\n"}


def tagged(tag):
    return {"{info}/WHEEL": f"Wheel-Version: 1.0\nTag: {tag}\n"}


CASES = [
    error("filename", "demo.whl", rename="demo.whl"),
    sound("filename", "a build number", rename="demo-1.0-2-py3-none-any.whl"),
    error("normalised-name", "demo-1.0-", rename="Demo-1.0-py3-none-any.whl"),
    error("normalised-name", "demo-1.0rc1-", version="1.0RC1"),
    sound("normalised-name", "another spelling inside", meta(metadata("My.Demo")), name="my_demo"),
    error("identity", "demo 1.1", meta(metadata(version="1.1"))),
    error("identity", "other 1.0", meta(metadata("other"))),
    error("identity", "demo-1.0.dist-info says", rename="demo-2.0-py3-none-any.whl"),
    sound("identity", "an equal version", meta(metadata(version="1.0.0"))),
    error("wheel-tags", "cp38-cp38-win_amd64", tagged("cp38-cp38-win_amd64")),
    error("wheel-tags", "(none)", {"{info}/WHEEL": "Wheel-Version: 1.0\n"}),
    warning(
        "wheel-tags",
        "py3-none-linux",
        tagged("py3-none-linux_x86_64"),
        tag="py3-none-manylinux1_x86_64",
    ),
    sound("wheel-tags", "compressed", tagged("py2.py3-none-any"), tag="py2.py3-none-any"),
    error("tag-unusable", "starts at 11.0", tag="cp39-abi3-macosx_10_9_arm64"),
    error("tag-unusable", "no ABI cp310", tag="cp311-cp310-win_amd64"),
    error("tag-unusable", "no ABI cp39m", tag="cp39-cp39m-win_amd64"),
    error("tag-unusable", "abi3", tag="py3-abi3-win_amd64"),
    error("tag-unusable", "cp311", tag="cp311-cp311-any"),
    error("tag-unusable", "glibc 2.17", tag="py3-none-manylinux_2_5_aarch64"),
    error("tag-unusable", ">=3.9", tag="cp38-cp38-win_amd64"),
    error("tag-unusable", ">=3.9", tag="py2-none-any"),
    warning("tag-unusable", "10_9_arm64", tag="py3-none-macosx_10_9_arm64.macosx_11_0_arm64"),
    sound("tag-unusable", "free-threaded", tag="cp313-cp313t-macosx_10_13_universal2"),
    sound("tag-unusable", "abi3 from an older Python", tag="cp37-abi3-win_amd64"),
    error("platform-tag", "macosx_11_1_arm64", tag="py3-none-macosx_11_1_arm64"),
    error("platform-tag", "freebsd", tag="py3-none-freebsd_14_0_amd64"),
    sound("platform-tag", "musl", tag="py3-none-musllinux_1_2_aarch64"),
    warning("linux-tag", "linux_x86_64", tag="py3-none-linux_x86_64"),
    sound("linux-tag", "32-bit ARM", tag="py3-none-linux_armv7l"),
    warning("local-version", "1.0+g12", version="1.0+g12"),
    sound("local-version", "a development release", version="1.0.dev1"),
    error("metadata", "six>=1.*", headers=["Requires-Dist: six>=1.*"]),
    error("metadata", "3.9", python="3.9"),
    error("metadata", "name is given twice", headers=["Name: other"]),
    error("metadata", "byte order mark", meta("\ufeff" + PLAIN)),
    error("metadata", "not UTF-8", meta(PLAIN.encode() + b"\xe9")),
    sound("metadata", "CRLF", meta(PLAIN.replace("\n", "\r\n"))),
    error("pypi-metadata", "Metadata-Version 2.0", meta(PLAIN.replace("2.4", "2.0"))),
    error("pypi-metadata", "513", headers=["Summary: " + "x" * 513]),
    error("pypi-metadata", "Jane Doe", headers=["Author-email: Jane Doe"]),
    error("pypi-metadata", "jane@host", headers=["Maintainer-email: Jane <jane@host>"]),
    error("pypi-metadata", "jane@pc.local", headers=["Author-email: jane@pc.local"]),
    error("pypi-metadata", "a[bot]", headers=["Author-email: A <1+a[bot]@example.org>"]),
    sound("pypi-metadata", "semicolons", headers=["Author-email: a@example.org; b@example.org"]),
    error("description-markup", "only white space", described(" \n")),
    error(
        "entry-points",
        "refuses the +",
        {"{info}/entry_points.txt": "[console_scripts]\ng++ = demo:main"},
    ),
    error("identity", "spelled as in", name="Demo", rename="demo-1.0-py3-none-any.whl"),
    error("pypi-metadata", "Home-page", headers=["Home-page: example.org"]),
    error("pypi-metadata", "x" * 33, headers=[f"Project-URL: {'x' * 33}, https://example.org"]),
    error("pypi-metadata", "direct URL", headers=["Requires-Dist: a @ https://example.org/a.zip"]),
    error("pypi-metadata", "beside", headers=["License: MIT", "License-Expression: MIT"]),
    error("pypi-metadata", "MIT-ish", headers=["License-Expression: MIT-ish"]),
    sound("premature-field", "of its time", headers=["Dynamic: summary"]),
    warning(
        "premature-field",
        "not 2.1",
        meta(metadata("demo", "1.0", "Dynamic: summary").replace("2.4", "2.1")),
    ),
    sound(
        "pypi-metadata",
        "addresses",
        headers=['Author-email: "Doe, J" <j@example.org>, k@example.org'],
    ),
    sound("pypi-metadata", "placeholders", headers=["Home-page: UNKNOWN", "Author-email: UNKNOWN"]),
    error("classifier", "Topic :: Wheels", headers=["Classifier: Topic :: Wheels"]),
    error("classifier", "deprecated", headers=["Classifier: Natural Language :: Ukranian"]),
    sound("classifier", "known", headers=["Classifier: Topic :: Utilities"]),
    error("description-markup", "nowhere", described("See `nowhere`_.")),
    sound(
        "description-markup",
        "Markdown",
        described("`a`_", "Description-Content-Type: text/markdown"),
    ),
    error("license-file", "COPYING", {"{info}/COPYING": ""}, headers=["License-File: COPYING"]),
    sound(
        "license-file", "in licenses", {"{info}/licenses/a/B": ""}, headers=["License-File: a/B"]
    ),
    sound(
        "license-file",
        "as older setuptools wrote it",
        {"{info}/B": "", **meta(metadata("demo", "1.0", "License-File: B").replace("2.4", "2.1"))},
    ),
    error("requirements", "six<1", headers=["Requires-Dist: Six>=2", "Requires-Dist: six<1"]),
    warning(
        "requirements",
        "six<1",
        headers=[
            "Provides-Extra: a",
            "Requires-Dist: six>=2",
            "Requires-Dist: six<1; extra == 'a'",
        ],
    ),
    warning("requirements", "extra fast", headers=["Requires-Dist: six; extra == 'fast'"]),
    sound(
        "requirements",
        "apart by markers",
        headers=["Requires-Dist: a<1; os_name == 'nt'", "Requires-Dist: a>2; os_name != 'nt'"],
    ),
    error("entry-points", "malformed", {"{info}/entry_points.txt": "demo = demo:main"}),
    error("entry-points", "names no function", scripts("demo = demo")),
    error("entry-points", "../demo", scripts("../demo = demo:main")),
    sound("entry-points", "with an extra", scripts("my-Demo = demo : main [cli]")),
]


@pytest.mark.slow
@each_of(CASES)
def test_rule(case, tmp_path):
    case.check(tmp_path)


def test_each_rule_has_a_failing_and_a_passing_case():
    assert_covers(CASES, metadata_rules)
    assert_covers(CASES, tags)
