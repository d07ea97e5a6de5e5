# SPDX-License-Identifier: Apache-2.0
"""Splits shell text into commands, and follows those that call make or a shell script.

Nothing is run. This is far from a whole shell: what it does not understand is marked, so that
nobody copies it elsewhere.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

_PUNCTUATION = "();<>|&\n"
_SEPARATOR = re.compile(r"(&&|;|\n)+")
_KEYWORDS = {"if", "then", "elif", "else", "fi", "do", "done", "while", "!", "{", "}"}
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
# `$(...)`, in which quoted text may hold parentheses.
_SUBSTITUTION = re.compile(r"""\$\((?:[^()'"\n]|'[^'\n]*'|"[^"\n]*")*\)""")
_MAKE_RULE = re.compile(r"^(\w[\w./-]*):(?!=)([^#\n]*).*((?:\n\t.*)*)", re.MULTILINE)
_SHELL_SCRIPT = re.compile(r"#!.*\b(ba|z)?sh\b")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    #: The assignments that stand before it, as in `TZ=UTC pytest`.
    variables: dict[str, str] = field(default_factory=dict, compare=False)
    #: False if it needs a shell: for a variable, a pipe, a redirection or a condition.
    is_plain: bool = field(default=True, compare=False)

    def __str__(self) -> str:
        return shlex.join(self.words)


def parse(text: str) -> list[Command]:
    text = re.sub(r"\$\{\{.*?\}\}", "$EXPRESSION", text.replace("\r\n", "\n").replace("\\\n", " "))
    text = _SUBSTITUTION.sub("$OUTPUT", text)
    text = re.sub(r"(?m)^[ \t]*#.*|[ \t]#[^'\"\n]*$", "", text)
    lexer = shlex.shlex(text, posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    try:
        tokens = list(lexer)
    except ValueError:
        return [Command(("sh",), is_plain=False)]
    operators = [token for token in tokens if _is_operator(token)]
    is_plain = all(map(_SEPARATOR.fullmatch, operators)) and _KEYWORDS.isdisjoint(tokens)
    commands = (_command(words, is_plain) for words in _split(tokens))
    return [command for command in commands if command.words]


def _is_operator(token: str) -> bool:
    return bool(token) and not token.strip(_PUNCTUATION)


def _split(tokens: list[str]) -> Iterator[list[str]]:
    """The words between operators, without the targets of redirections."""
    words: list[str] = []
    previous = ""
    for token in tokens:
        is_redirected = _is_operator(previous) and bool(set(previous) & set("<>"))
        if _is_operator(token) and not set(token) & set("<>"):
            yield words
            words = []
        elif not _is_operator(token) and not is_redirected:
            words.append(token)
        previous = token
    yield words


def _command(words: list[str], is_plain: bool) -> Command:
    is_plain = is_plain and not any(re.search(r"[$`]", word) for word in words)
    while words and words[0] in _KEYWORDS:
        words = words[1:]
    variables = {}
    while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
        variables[assignment[1]] = assignment[2]
        words = words[1:]
    return Command(tuple(words), variables, is_plain)


def followed(command: Command, root: Path, callers: tuple[Command, ...] = ()) -> list[Command]:
    """What `command` comes down to: the commands of its make targets or its script, else itself."""
    text = _recipes(command, root) if command.words[0] == "make" else _script(command, root)
    if text is None or command in callers:
        return [command]
    return [leaf for each in parse(text) for leaf in followed(each, root, (*callers, command))]


def _script(command: Command, root: Path) -> str | None:
    is_given_to_shell = command.words[0] in ("sh", "bash") and len(command.words) > 1
    name = command.words[is_given_to_shell]
    if name.startswith(("/", "..")) or len(name) > 255 or not (root / name).is_file():
        return None
    text = (root / name).read_text("utf-8-sig", "replace")
    return text if is_given_to_shell or _SHELL_SCRIPT.match(text) else None


def _recipes(command: Command, root: Path) -> str | None:
    """The text that make would run for the command's targets, or None if one is not found."""
    if not (root / "Makefile").is_file():
        return None
    text = (root / "Makefile").read_text("utf-8-sig", "replace").replace("\\\n", " ")
    values = dict(re.findall(r"(?m)^(\w+)[ \t]*[:?]?=[ \t]*(.*)", text))
    text = re.sub(r"\$[({](\w+)[)}]", lambda found: values.get(found[1], f"${found[1]}"), text)
    rules = {
        name: (needs.split(), re.sub(r"(?m)^\t[@+-]*", "", recipe))
        for name, needs, recipe in _MAKE_RULE.findall(text)
    }
    targets = command.words[1:] or list(rules)[:1]
    if not targets or not all(target in rules for target in targets):
        return None
    lines = []
    for needs, recipe in map(rules.__getitem__, targets):
        lines += [*(f"make {need}" for need in needs if need in rules), recipe]
    return "\n".join(lines)
