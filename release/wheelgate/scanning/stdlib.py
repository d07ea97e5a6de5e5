# SPDX-License-Identifier: Apache-2.0
"""The standard library from Python 3.6 on, whichever Python runs the gate."""

from __future__ import annotations

import stdlibs

from wheelgate.scanning.imports import lineage

# stdlibs lists top-level modules only. These are the submodules and names that projects most often
# use too early, by the minor version that added them.
_NAMES_ADDED = {
    7: "__future__.annotations importlib.resources",
    8: """importlib.metadata multiprocessing.shared_memory functools.cached_property
        functools.singledispatchmethod math.prod math.comb math.dist shlex.join typing.Final
        typing.Literal typing.Protocol typing.TypedDict typing.final typing.get_args
        typing.get_origin typing.runtime_checkable typing.SupportsIndex""",
    9: """argparse.BooleanOptionalAction ast.unparse asyncio.to_thread functools.cache
        importlib.resources.files importlib.resources.as_file math.lcm typing.Annotated""",
    10: """contextlib.aclosing dataclasses.KW_ONLY importlib.metadata.packages_distributions
        inspect.get_annotations itertools.pairwise types.EllipsisType types.NoneType
        types.NotImplementedType types.UnionType typing.Concatenate typing.ParamSpec
        typing.TypeAlias typing.TypeGuard typing.is_typeddict""",
    11: """importlib.resources.abc wsgiref.types asyncio.Runner asyncio.TaskGroup
        asyncio.timeout contextlib.chdir datetime.UTC enum.StrEnum enum.ReprEnum enum.EnumType
        hashlib.file_digest http.HTTPMethod operator.call typing.LiteralString typing.Never
        typing.NotRequired typing.Required typing.Self typing.TypeVarTuple typing.Unpack
        typing.assert_never typing.assert_type typing.dataclass_transform typing.reveal_type""",
    12: "collections.abc.Buffer itertools.batched typing.TypeAliasType typing.override",
    13: """dbm.sqlite3 copy.replace types.CapsuleType typing.NoDefault typing.ReadOnly
        typing.TypeIs warnings.deprecated""",
    14: "concurrent.interpreters string.templatelib uuid.uuid7",
    15: "math.integer",
}
_NAMES_REMOVED = {
    10: """collections.Callable collections.Iterable collections.Iterator collections.Mapping
        collections.MutableMapping collections.MutableSet collections.Sequence""",
}
_OLDEST = 6

#: The modules, and the best-known names in portable modules, that Python on Windows lacks.
UNIX_ONLY = frozenset(
    """crypt curses fcntl grp nis posix pty pwd readline resource spwd syslog termios tty
    os.chown os.fork os.getegid os.geteuid os.getgid os.getuid os.killpg os.mkfifo os.setsid
    os.statvfs os.uname select.epoll select.poll signal.SIGALRM signal.SIGCHLD signal.SIGHUP
    signal.SIGKILL signal.SIGPIPE signal.SIGQUIT signal.SIGUSR1 signal.SIGUSR2 signal.SIGWINCH
    signal.alarm socket.AF_UNIX""".split()  # noqa: SIM905
)


def _modules_by_minor() -> dict[int, frozenset[str]]:
    """The public top-level modules of each Python 3.x. CPython's own test suite is left out."""
    minors = sorted(int(each[2:]) for each in stdlibs.KNOWN_VERSIONS if each.startswith("3."))
    return {
        minor: frozenset(
            name
            for name in stdlibs.stdlib_module_names(f"3.{minor}")
            if not name.startswith(("_", "xx")) and name not in ("test", "lib")
        )
        for minor in minors
        if minor >= _OLDEST
    }


_BY_MINOR = _modules_by_minor()
_LATER = [minor for minor in _BY_MINOR if minor > _OLDEST]

#: From a module or a dotted name to the minor version that added it.
ADDED = {name: minor for minor, names in _NAMES_ADDED.items() for name in names.split()}
ADDED.update({name: n for n in _LATER for name in _BY_MINOR[n] - _BY_MINOR[n - 1]})
#: From a module or a dotted name to the first minor version that lacks it.
REMOVED = {name: minor for minor, names in _NAMES_REMOVED.items() for name in names.split()}
REMOVED.update({name: n for n in _LATER for name in _BY_MINOR[n - 1] - _BY_MINOR[n]})
#: The top-level modules that any of these versions has.
MODULES = frozenset({"__future__", "__main__", "_thread"}).union(*_BY_MINOR.values())


def first_among(table: dict[str, int], name: str) -> tuple[str, int] | None:
    """The entry for a dotted name, or for the nearest module above it."""
    return next(((each, table[each]) for each in lineage(name) if each in table), None)
