"""A page for a program, and one for each of its commands or groups of commands."""

import re
from collections.abc import Iterator
from itertools import groupby

from commands import Argument, Command


def pages(root: Command, version: str, links: dict[str, str], docs: str) -> Iterator[tuple[str, str]]:
    """Each page's name and source. `links` maps other names of the program to the commands that they run."""
    for command in (root, *root.commands):
        name = "-".join(command.words)
        aliases = [link for link, group in links.items() if command.words[1:] == (group,)]
        lines = [f'.TH {name.upper()} 1 "" "{version}" "User Commands"', ".nh", ".ad l", ".SH NAME"]
        lines.append(rf"{', '.join([name, *aliases])} \- {_text(command.summary)}")
        lines.append(".SH SYNOPSIS")
        for spelling in (command.path, *aliases):
            lines += [rf"\fB{_text(spelling)}\fR {_text(command.usage)}", ".br"]
        if command is root and command.footer:
            lines += [".SH DESCRIPTION", _text(command.footer)]
        for title, arguments in (("ARGUMENTS", command.positionals), ("OPTIONS", command.options)):
            if arguments:
                lines += [f".SH {title}", *_arguments(arguments)]
        if command.commands:
            lines += [".SH COMMANDS", *(_index(root) if command is root else _commands(command))]
        lines.append(".SH SEE ALSO")
        if command is not root:
            lines += [f".BR {root.name} (1)", ".PP"]
        lines += ["The documentation is in", ".nf", rf"\fI{_text(docs)}\fR", ".fi"]
        yield name, "\n".join(lines) + "\n"


def _text(plain: str) -> str:
    escaped = plain.translate({ord("\\"): r"\e", ord("-"): r"\-", ord("'"): r"\(aq"})
    escaped = re.sub(r"`(.*?)`", r"\\fB\1\\fR", escaped)
    escaped = re.sub(r"[^\x00-\x7f]", lambda found: rf"\[u{ord(found[0]):04X}]", escaped)
    return re.sub(r"(?m)^\.", r"\\&.", escaped)


def _arguments(arguments: list[Argument]) -> Iterator[str]:
    for argument in arguments:
        is_option = argument.names[0].startswith("-")
        value = rf" \fI{_text(argument.value)}\fR" if argument.value and is_option else ""
        yield from (".TP", rf"\fB{_text(', '.join(argument.names))}\fR{value}")
        yield _text(" ".join([argument.summary.removesuffix(".") + ".", *argument.remarks]))


def _index(root: Command) -> Iterator[str]:
    for heading, commands in groupby(root.commands, lambda command: command.heading):
        if heading != "Subcommands":
            yield f".SS {_text(heading)}"
        for command in commands:
            yield from (".TP", f".BR {_text('-'.join(command.words))} (1)", _text(command.summary))


def _commands(group: Command) -> Iterator[str]:
    """Leaves out the options that the group has too."""
    for command in list(group.walk())[1:]:
        yield from (f".SS {_text(command.path)} {_text(command.usage)}", _text(command.summary))
        yield from _arguments(command.positionals + [own for own in command.options if own not in group.options])
