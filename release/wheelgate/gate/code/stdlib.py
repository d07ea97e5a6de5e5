# SPDX-License-Identifier: Apache-2.0
"""The standard library from Python 3.6 on, whichever Python runs the gate."""

from __future__ import annotations

import sys

from wheelgate.dist.layout import lineage

_ALWAYS = """
    __future__ __main__
    abc antigravity argparse array ast asyncio atexit base64 bdb binascii bisect builtins bz2
    cProfile calendar cmath cmd code codecs codeop collections colorsys compileall concurrent
    configparser contextlib copy copyreg csv ctypes curses datetime dbm decimal difflib dis
    doctest email encodings ensurepip enum errno faulthandler fcntl filecmp fileinput fnmatch
    fractions ftplib functools gc genericpath getopt getpass gettext glob grp gzip hashlib heapq
    hmac html http idlelib imaplib importlib inspect io ipaddress itertools json keyword
    linecache locale logging lzma mailbox marshal math mimetypes mmap modulefinder msvcrt
    multiprocessing netrc nt ntpath nturl2path numbers opcode operator optparse os pathlib pdb
    pickle pickletools pkgutil platform plistlib poplib posix posixpath pprint profile pstats
    pty pwd py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re readline reprlib
    resource rlcompleter runpy sched secrets select selectors shelve shlex shutil signal site
    smtplib socket socketserver sqlite3 sre_compile sre_constants sre_parse ssl stat statistics
    string stringprep struct subprocess symtable sys sysconfig syslog tabnanny tarfile tempfile
    termios textwrap this threading time timeit tkinter token tokenize trace traceback
    tracemalloc tty turtle turtledemo types typing unicodedata unittest urllib uuid venv
    warnings wave weakref webbrowser winreg winsound wsgiref xml xmlrpc zipapp zipfile zipimport
    zlib
"""
# By minor version. Of names inside modules, these are the ones that projects reach for too early.
_ADDED = {
    7: "__future__.annotations contextvars dataclasses importlib.resources",
    8: """importlib.metadata multiprocessing.shared_memory functools.cached_property
        functools.singledispatchmethod math.prod math.comb math.dist shlex.join typing.Final
        typing.Literal typing.Protocol typing.TypedDict typing.final typing.get_args
        typing.get_origin typing.runtime_checkable typing.SupportsIndex""",
    9: """graphlib zoneinfo argparse.BooleanOptionalAction ast.unparse asyncio.to_thread
        functools.cache importlib.resources.files importlib.resources.as_file math.lcm
        typing.Annotated""",
    10: """contextlib.aclosing dataclasses.KW_ONLY importlib.metadata.packages_distributions
        inspect.get_annotations itertools.pairwise types.EllipsisType types.NoneType
        types.NotImplementedType types.UnionType typing.Concatenate typing.ParamSpec
        typing.TypeAlias typing.TypeGuard typing.is_typeddict""",
    11: """tomllib importlib.resources.abc wsgiref.types asyncio.Runner asyncio.TaskGroup
        asyncio.timeout contextlib.chdir datetime.UTC enum.StrEnum enum.ReprEnum enum.EnumType
        hashlib.file_digest http.HTTPMethod operator.call typing.LiteralString typing.Never
        typing.NotRequired typing.Required typing.Self typing.TypeVarTuple typing.Unpack
        typing.assert_never typing.assert_type typing.dataclass_transform typing.reveal_type""",
    12: "collections.abc.Buffer itertools.batched typing.TypeAliasType typing.override",
    13: """dbm.sqlite3 copy.replace types.CapsuleType typing.NoDefault typing.ReadOnly
        typing.TypeIs warnings.deprecated""",
    14: "annotationlib compression concurrent.interpreters string.templatelib uuid.uuid7",
    15: "profiling",
}
_REMOVED = {
    9: "dummy_threading",
    10: """formatter parser symbol collections.Callable collections.Iterable collections.Iterator
        collections.Mapping collections.MutableMapping collections.MutableSet
        collections.Sequence""",
    11: "binhex",
    12: "asynchat asyncore distutils imp smtpd",
    13: """aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap msilib nis nntplib ossaudiodev
        pipes sndhdr spwd sunau telnetlib uu xdrlib""",
}

ADDED = {name: minor for minor, names in _ADDED.items() for name in names.split()}
REMOVED = {name: minor for minor, names in _REMOVED.items() for name in names.split()}
MODULES = {
    *_ALWAYS.split(),
    *getattr(sys, "stdlib_module_names", ()),
    *(name for name in (*ADDED, *REMOVED) if "." not in name),
}


def first_among(table: dict[str, int], name: str) -> tuple[str, int] | None:
    """The entry for a dotted name, or for the nearest module above it."""
    return next(((each, table[each]) for each in lineage(name) if each in table), None)
