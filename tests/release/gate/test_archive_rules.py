# SPDX-License-Identifier: Apache-2.0
import io
import struct
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.binaries import elf, mach_o, pe
from support.gate import assert_covers, each_of, error, judge, sound, warning
from support.wheels import make_wheel, metadata
from wheelgate.dist import archive as model
from wheelgate.gate.rules.wheel import archive, record

STORED = zipfile.ZIP_STORED


class Pipe(io.RawIOBase):
    """zipfile writes data descriptors where it cannot seek."""

    content = b""

    def write(self, data):
        self.content += data
        return len(data)


def streamed(content):
    pipe = Pipe()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(pipe, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name))
    return pipe.content


def declaring(size):
    """Makes the directory give this size for the first member."""

    def edit(content):
        at = content.index(b"PK\1\2") + 24
        return content[:at] + struct.pack("<I", size) + content[at + 4 :]

    return edit


def record_edited(change):
    def edit(content):
        result = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(result, "w") as target:
            for name in source.namelist():
                data = source.read(name)
                target.writestr(name, change(data) if name.endswith("RECORD") else data)
        return result.getvalue()

    return edit


def commented(content):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(result, "w") as target:
        for info in source.infolist():
            data = source.read(info)
            info.comment = b"note"
            target.writestr(info, data)
    return result.getvalue()


CASES = [
    error("archive", "cut short", edit=lambda content: content[:-30]),
    error("archive", "no zip", edit=lambda content: b""),
    error("archive", "CRC", compression=STORED, edit=lambda b: b.replace(b"return 0", b"return 1")),
    error("archive", "bzip2", compression=zipfile.ZIP_BZIP2),
    error("archive", "ratio", edit=declaring(1 << 30)),
    error("archive", "size or CRC", edit=declaring(3)),
    error("archive", "64 folders", {"a/" * 70 + "b": ""}),
    sound("archive", "stored", compression=STORED),
    sound("archive", "a member of many chunks", {"demo/zeros": bytes(3 << 20)}),
    error("zip-format", "4 bytes after", edit=lambda content: content + b"junk"),
    error("zip-format", "4 bytes before", edit=lambda content: b"junk" + content),
    error("zip-format", "data descriptor", edit=streamed),
    error("zip-format", "headers", edit=lambda content: content.replace(b"demo/__", b"evil/__", 1)),
    error("zip-format", "has a comment", edit=commented),
    warning("path-length", "205 characters", {f"demo/{'a' * 200}": ""}),
    error("path-length", "245 characters", {f"demo/{'a' * 240}": ""}, tag="py3-none-win_amd64"),
    sound("path-length", "short enough", {f"demo/{'a' * 170}": ""}),
    sound("path-length", "Linux", {f"demo/{'a' * 240}": ""}, tag="py3-none-manylinux_2_17_x86_64"),
    sound("zip-format", "folder entries", tamper={"demo/": ""}),
    error("member-path", "leaves", {"demo/../../x": ""}),
    error("member-path", "leaves", {"/etc/x": ""}),
    error("member-path", "leaves", {"C:/x": ""}),
    error("member-path", "backslash", {"demo\\x.txt": ""}),
    error("member-path", "control", {"demo/\x1b[2J": ""}),
    error("member-path", "none of the folders", {"demo-1.0.data/share/x": ""}),
    sound("member-path", "dots and a scheme", {"demo/a..b": "", "demo-1.0.data/data/share/x": ""}),
    warning("windows-name", "aux.py", {"demo/aux.py": ""}),
    error("windows-name", "a:b", {"demo/a:b": ""}, tag="py3-none-win_amd64"),
    sound("windows-name", "for Linux", {"demo/aux.py": ""}, tag="py3-none-manylinux_2_17_x86_64"),
    error(
        "duplicate-member",
        "2 times",
        {"demo/a": "", "demo/b": ""},
        edit=lambda b: b.replace(b"demo/b", b"demo/a"),
    ),
    error("duplicate-member", "2 times", {"demo-1.0.data/purelib/demo/__init__.py": ""}),
    error("duplicate-member", "file and a folder", {"demo/a": "", "demo/a/b": ""}),
    sound("duplicate-member", "one name in two folders", {"demo/a/x": "", "demo/b/x": ""}),
    error("case-twins", "demo/A.txt", {"demo/a.txt": "", "demo/A.txt": ""}),
    error("case-twins", "one name", {"demo/\u00e9": "", "demo/e\u0301": ""}),
    warning("case-twins", "demo/Data", {"demo/Data/a": "", "demo/data/b": ""}),
    sound("case-twins", "capitals", {"demo/A.txt": "", "demo/b.txt": ""}),
    error("dist-info", "demo-0.9.dist-info", {"demo-0.9.dist-info/METADATA": ""}),
    error("dist-info", "WHEEL is missing", {"{info}/WHEEL": None}),
    error("dist-info", "RECORD is missing", tamper={"{info}/RECORD": None}),
    error("dist-info", "find 2.0", {"{info}/WHEEL": "Wheel-Version: 2.0\n"}),
    sound("dist-info", "a vendored one", {"demo/_vendor/six-1.0.dist-info/METADATA": ""}),
    error("record-format", "line 1", edit=record_edited(lambda text: text.replace(b",", b";"))),
    error(
        "record-format", "UTF-8", edit=record_edited(lambda text: text.decode().encode("utf-16"))
    ),
    sound(
        "record-format",
        "BOM, blank lines",
        edit=record_edited(lambda t: b"\xef\xbb\xbf" + t + b"\n\n"),
    ),
    sound("record-format", "a comma in a name", {"demo/a,b.txt": ""}),
    error("record-files", "demo/late.py is in the archive", tamper={"demo/late.py": ""}),
    error("record-files", "demo/a is in RECORD", {"demo/a": ""}, tamper={"demo/a": None}),
    sound("record-files", "a signature", tamper={"{info}/RECORD.jws": "{}"}),
    error("record-hash", "does not match", {"demo/a": "1"}, tamper={"demo/a": "2"}),
    error(
        "record-hash", "RECORD says 26", edit=record_edited(lambda t: t.replace(b",25\r", b",26\r"))
    ),
    error("record-hash", "md5", edit=record_edited(lambda text: text.replace(b"sha256", b"md5"))),
    warning("record-hash", "padding", edit=record_edited(lambda t: t.replace(b",25\r", b"=,25\r"))),
    sound(
        "record-hash", "no size", edit=record_edited(lambda text: text.replace(b",25\r", b",\r"))
    ),
]


@pytest.mark.slow
@each_of(CASES)
def test_rule(case, tmp_path):
    case.check(tmp_path)


def test_each_rule_has_a_failing_and_a_passing_case():
    assert_covers(CASES, archive)
    assert_covers(CASES, record)


@pytest.mark.parametrize("limit", ["MAX_MEMBERS", "MAX_INFLATED"])
def test_an_archive_past_a_limit_is_refused_before_it_is_inflated(limit, tmp_path, monkeypatch):
    monkeypatch.setattr(model, limit, 3)
    monkeypatch.delattr(model.Archive, "chunks")
    (finding,) = judge(make_wheel(tmp_path)).findings
    assert finding.rule == "archive"
    assert "limit of 3" in finding.message


def damage(content, edits):
    damaged = bytearray(content)
    for place, length, replacement in edits:
        place %= len(damaged) or 1
        damaged[place : place + length] = replacement
    return bytes(damaged)


EDITS = st.lists(
    st.tuples(st.integers(0, 1 << 16), st.integers(0, 4), st.binary(max_size=4)),
    min_size=1,
    max_size=3,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@pytest.mark.slow
@settings(max_examples=300)
@given(EDITS)
def test_a_damaged_zip_fails_unless_its_files_are_intact(folder, edits):
    path = make_wheel(folder)
    with zipfile.ZipFile(path) as zipped:
        files = {name: zipped.read(name) for name in zipped.namelist()}
    path.write_bytes(damage(path.read_bytes(), edits))
    report = judge(path)
    assert not any("crashed" in each.message for each in report.findings)
    if report.ok:
        with zipfile.ZipFile(path) as zipped:
            assert {name: zipped.read(name) for name in zipped.namelist()} == files


MEMBERS = {
    "{info}/METADATA": metadata(
        "demo", "1.0", "Requires-Dist: a>1; extra == 'b'", description=""
    ).encode(),
    "{info}/WHEEL": b"Wheel-Version: 1.0\nTag: py3-none-any\n",
    "{info}/entry_points.txt": b"[console_scripts]\ndemo = demo:main\n",
    "demo/__init__.py": b"# coding: utf-8\nfrom . import a\nimport b.c as d\n__version__ = '2'\n",
    "demo/a.abi3.so": elf(needs=["libc.so.6"], versions=[("libc.so.6", "GLIBC_2.5")]),
    "demo/b.abi3.so": mach_o(needs=["/usr/lib/libSystem.B.dylib"]),
    "demo/c.pyd": pe(needs=["python3.dll"]),
}


@pytest.mark.slow
@settings(max_examples=200)
@given(st.sampled_from(list(MEMBERS)), EDITS)
def test_no_rule_crashes_on_a_damaged_member(folder, name, edits):
    tag = "cp39-abi3-manylinux_2_17_x86_64.macosx_11_0_arm64.win_amd64"
    report = judge(make_wheel(folder, {name: damage(MEMBERS[name], edits)}, tag=tag))
    assert [each for each in report.findings if "crashed" in each.message] == []
