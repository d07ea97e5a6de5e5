# SPDX-License-Identifier: Apache-2.0
import pytest

from wheelgate_ci.review.behaviour import does_the_same


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "x = 1  # teh", "x = 1  # the"),
        ("a.py", "x=f(1,2)", "x = f(\n    1,\n    2,\n)"),
        ("a.py", "x = u'a'", 'x = ("a")'),
        ("a.py", 'def f():\n "Teh."\n return 1', 'def f():\n "The."\n return 1'),
        ("a.py", "", '"""A new, empty package."""'),
        ("a.py", "x = '\\d'\n", "\ufeffx = '\\d'\r\n"),
        ("a.c", "int x; \n", "int x;\r\n\r\n"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_looks_are_not_behaviour(path, old, new):
    assert does_the_same(path, old.encode(), new.encode())


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "x = a < b", "x = a <= b"),
        ("a.py", "x = 1", "x = 1.0"),
        ("a.py", "x = 1", "x = True"),
        ("a.py", "x = '# a'", "x = '# b'"),
        ("a.py", 'x = """a \n"""', 'x = """a\n"""'),
        ("a.py", "if a:\n  b()\n  c()", "if a:\n  b()\nc()"),
        ("a.py", "#!/usr/bin/python2\n", "#!/usr/bin/python3\n"),
        ("a.py", "x = (", "x = ()"),
        ("a.py", "x = 1", "x = 1\0"),
        pytest.param("a.py", "x = 1", "x = " + "(" * 500, id="nested-too-deep"),
        pytest.param(
            "a.py", "x = 1", "x = a" + ".b" * 120_000, id="chain-too-long", marks=pytest.mark.slow
        ),
        ("a.yaml", "a:\n  b: 1", "a:\nb: 1"),
    ],
)
def test_the_smallest_fix_is_behaviour(path, old, new):
    assert not does_the_same(path, old.encode(), new.encode())
