# SPDX-License-Identifier: Apache-2.0
"""Work that is not a test run, rewritten as plain nox sessions."""

from __future__ import annotations

import builtins
import json
import keyword
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from wheelgate.config.project import Project
from wheelgate.host import pins
from wheelgate_ci.init.existing import pythons, runs, shell
from wheelgate_ci.init.existing.purposes import unwrap
from wheelgate_ci.init.existing.shell import Command
from wheelgate_ci.init.existing.tox import POSARGS, ROOT, SCRATCH, ToxEnvironment

#: The sessions that the noxfile's template has, and the other names that it uses.
RESERVED = {"sanity", "tests", "wheel", "matrix", "release", "wheelgate", "upgrade"}
_IN_USE = {"nox", "shutil", "sys", "annotations", "wheelgate_session", *dir(builtins)}


@dataclass(frozen=True)
class Session:
    name: str
    description: str
    #: Lines of Python.
    body: tuple[str, ...]
    pythons: tuple[str, ...] = ()
    backend: str = ""

    def code(self) -> str:
        function = re.sub(r"\W", "_", self.name)
        if not function.isidentifier() or keyword.iskeyword(function) or function in _IN_USE:
            function = f"run_{function}"
        options = [f"name={_text(self.name)}"] if function != self.name else []
        if self.pythons:
            one_or_all = self.pythons[0] if len(self.pythons) == 1 else list(self.pythons)
            options.append(f"python={json.dumps(one_or_all)}")
        if self.backend:
            options.append(f"venv_backend={_text(self.backend)}")
        summary = re.sub(r'[\s"\\]+', " ", self.description).strip(" .")
        lines = [
            f"@nox.session({', '.join(options)})" if options else "@nox.session",
            f"def {function}(session: nox.Session) -> None:",
            f'    """{summary[:1].upper()}{summary[1:]}."""',
            *(f"    {line}" for line in self.body),
        ]
        return "\n".join(lines)


def of_tox(environment: ToxEnvironment, project: Project) -> Session:
    body = []
    if environment.platform:
        body.append(f"if not sys.platform.startswith({_prefixes(environment.platform)}):")
        body.append('    session.skip("for another system")')
    body += _installation(environment, project)
    body += [f"session.env[{_text(k)}] = {_word(v)}" for k, v in environment.variables.items()]
    if environment.folder != ROOT:
        body.append(f"session.chdir({_word(environment.folder.removeprefix(ROOT + '/'))})")
    given = environment.commands_with_arguments
    if len(given) != len(environment.commands):
        given = environment.commands
    body += map(_tox_command, environment.commands, given)
    description = environment.description.replace(SCRATCH, "its folder")
    return Session(
        environment.name,
        description or f"Run {_programs(environment.commands)}",
        tuple(_with_folders(body)),
        (environment.python,) if environment.python else (),
        "uv" if environment.resolution in ("locked", "lowest") else "",
    )


def _prefixes(pattern: str) -> str:
    names = [_text(each) for each in re.findall(r"\w+", pattern)]
    return names[0] if len(names) == 1 else f"({', '.join(names)})"


def _installation(environment: ToxEnvironment, project: Project) -> Iterator[str]:
    groups = [word for group in environment.groups for word in ("--group", group)]
    is_installed = environment.package != "skip"
    if environment.resolution == "locked":
        extras = [word for extra in environment.extras for word in ("--extra", extra)]
        words = ["uv", "sync", "--locked", "--no-default-groups", *groups, *extras]
        words += [] if is_installed else ["--no-install-project"]
        place = 'env={"UV_PROJECT_ENVIRONMENT": session.virtualenv.location}'
        yield _call("run_install", map(_text, words), place)
        return
    options = {"lowest": ["--resolution=lowest-direct"], "prerelease": ["--pre"]}
    words = [*runs.installer_arguments(environment.deps), *groups]
    if is_installed:
        words += ["-e"] if environment.package.startswith("editable") else []
        words.append(f".[{','.join(environment.extras)}]" if environment.extras else ".")
    words += ["pip"] if _needs_pip(environment.commands, project) else []
    if words:
        yield _call("install", map(_text, [*options.get(environment.resolution, []), *words]))


def _needs_pip(commands: Sequence[Command], project: Project) -> bool:
    """An environment that uv makes has no pip."""
    leaves = (leaf for each in commands for leaf in shell.followed(each, project.root))
    return any(unwrap(leaf.words)[0][0] == "pip" for leaf in leaves)


def _tox_command(plain: Command, given: Command) -> str:
    """`given` has POSARGS where `plain` has their default."""
    words = list(map(_word, plain.words))
    if given.words.count(POSARGS) == 1:
        start = given.words.index(POSARGS)
        end = len(words) - (len(given.words) - start - 1)
        default = ", ".join(words[start:end])
        words[start:end] = [f"*(session.posargs or [{default}])" if default else "*session.posargs"]
    # tox ignores the status of a command after `-`, and wants a failure after `!`.
    codes = {"-": "range(256)", "!": "range(1, 256)"}.get(plain.words[0])
    options = [f"success_codes={codes}"] if codes else []
    return _call("run", [*words[bool(codes) :], *_for_our_files(plain)], *options)


def _for_our_files(command: Command) -> list[str]:
    """check-manifest would fail on the files that `init` adds, which no sdist needs."""
    program = unwrap([word for word in command.words if word not in "-!"])[0][0]
    is_needed = program.replace("_", "-") == "check-manifest"
    return [_text(f"--ignore=noxfile*.py,{pins.FILE}")] if is_needed else []


def of_commands(
    name: str, commands: Sequence[Command], python: str | None, project: Project
) -> Session:
    """A session that runs a workflow job's commands."""
    body, others = [], []
    for command in commands:
        words = unwrap(command.words)[0]
        if words[:2] == ["pip", "install"]:
            body.append(_call("install", map(_text, words[2:])))
            continue
        others.append(command)
        variables = {key: value for key, value in command.variables.items() if "$" not in value}
        options = [f"env={json.dumps(variables)}"] if variables else []
        arguments = [*map(_text, command.words), *_for_our_files(command)]
        body.append(_call("run", arguments, *options, "external=True"))
    body = ['session.install("pip")'] * _needs_pip(others, project) + body
    description = f"Run {_programs(others)}"
    return Session(name, description, tuple(body), (python,) if python else ())


def merged(sessions: Mapping[str, Session], labels: Mapping[str, str]) -> dict[str, Session]:
    """Sessions that differ only in their Python become one, under the label that they share."""
    result = dict(sessions)
    for label in filter(None, set(labels.values())):
        alike = {name: each for name, each in sessions.items() if labels[name] == label}
        first = next(iter(alike.values()), None)
        if first and all(each.body == first.body and each.pythons for each in alike.values()):
            versions = pythons.in_order(each.pythons[0] for each in alike.values())
            one = Session(label, first.description, first.body, tuple(versions), first.backend)
            result |= dict.fromkeys(alike, one)
    return result


def _with_folders(body: Sequence[str]) -> Iterator[str]:
    if any(re.search(r"\{scratch\}|[ (]scratch[,)]|= scratch$", line) for line in body):
        yield "scratch = Path(session.create_tmp()).absolute().as_posix()"
    yield from body


def _word(word: str) -> str:
    """A Python expression for a word that may name the project's folder or a temporary one."""
    if word == SCRATCH:
        return "scratch"
    if ROOT not in word and SCRATCH not in word:
        return _text(word)
    escaped = _text(word).replace("{", "{{").replace("}", "}}")
    return "f" + escaped.replace("{{scratch}}", "{scratch}").replace("{{root}}", "{ROOT}")


def _text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _call(method: str, words: Iterable[str], *options: str) -> str:
    return f"session.{method}({', '.join([*words, *options])})"


def _programs(commands: Sequence[Command]) -> str:
    names = (unwrap([w for w in each.words if w not in "-!"])[0][0] for each in commands)
    *first, last = dict.fromkeys(names)
    return f"{', '.join(first)} and {last}" if first else last
