"""Rewrites the generated regions of docs/reference/ from the built programs. Run it with `make docs`.

A region starts at the line `<!-- generated: NAME -->` and ends at the line `<!-- end -->`. The programs come from
$KSLATE_TEST_BIN, or else from bin/. With --check, it prints what would change, and exits 1 if anything would.
"""

import argparse
import difflib
import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(os.environ.get("KSLATE_TEST_BIN", ROOT / "bin")).resolve()
REGION = re.compile(r"^(<!-- generated: (.+?) -->\n).*?^(<!-- end -->)$", re.MULTILINE | re.DOTALL)
HELP_COLUMN = 30  # Where --help starts each description.
TIMEOUT_SECONDS = 30

Json = dict[str, Any]
Regions = dict[str, str]


@dataclass(frozen=True)
class Parameter:
    """A member of a body or a query, an argument of a tool, or an argument or option of a command."""

    name: str
    type: str
    meaning: str
    required: bool = False
    repeats: bool = False


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    # The heading that lists it in --help, or else its parent command.
    section: str
    summary: str
    # The positional arguments, as the usage line gives them.
    usage: str
    parameters: list[Parameter]

    @property
    def name(self) -> str:
        return " ".join(self.words)


def codes(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "|" + "".join(f" {cell} |" if cell else " |" for cell in (cell.replace("|", r"\|") for cell in cells))

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def in_order(rows: Iterable[Sequence[str]]) -> list[Sequence[str]]:
    return sorted(rows, key=lambda row: [cell.strip("`") for cell in row])


def names_of(parameters: Iterable[Parameter]) -> str:
    """The required ones come first, in bold."""
    ordered = sorted(parameters, key=lambda each: not each.required)
    return ", ".join(f"**`{each.name}`**" if each.required else f"`{each.name}`" for each in ordered)


def glossary(title: str, parameters_by_call: dict[str, list[Parameter]]) -> str:
    """One row for each meaning of a name. A name's commonest meaning comes first, and the others name their calls."""
    calls: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for call, parameters in parameters_by_call.items():
        for each in parameters:
            calls[each.name, each.type, each.meaning].append(call)
    rows: list[list[str]] = []
    for (name, kind, meaning), users in sorted(calls.items(), key=lambda item: (item[0][0], -len(item[1]))):
        is_exception = any(row[0] == f"`{name}`" for row in rows)
        rows.append([f"`{name}` in {codes(users)}" if is_exception else f"`{name}`", kind, meaning])
    return table([title, "Type", "Meaning"], rows)


def properties_of(schema: Json) -> list[Parameter]:
    return [
        Parameter(name, each.get("type", "any"), each.get("description", ""), name in schema.get("required", []))
        for name, each in schema["properties"].items()
    ]


def http_regions(document: Json) -> Regions:
    rows: dict[str, list[list[str]]] = {"writes": [], "reads": []}
    parameters: dict[str, dict[str, list[Parameter]]] = {"writes": {}, "reads": {}}
    errors: set[tuple[str, str, str]] = set()
    for path, methods in document["paths"].items():
        route = path.replace("/v1/records/{class}/{id}", "{record}")
        for method, operation in methods.items():
            name, responses = operation["operationId"], operation["responses"]
            if "requestBody" in operation:
                kind, taken = "writes", properties_of(operation["requestBody"]["content"]["application/json"]["schema"])
                answer = ", ".join(status for status in responses if status.startswith("2"))
            else:
                query = [each for each in operation["parameters"] if each["in"] == "query"]
                kind = "reads"
                taken = [Parameter(it["name"], it["schema"]["type"], it["description"], it["required"]) for it in query]
                [(media_type, content)] = responses["200"]["content"].items()
                schema = document["components"]["schemas"][content["schema"]["$ref"].rpartition("/")[2]]
                answer = codes(schema["properties"]) if media_type == "application/json" else f"As `{media_type}`"
            parameters[kind][name] = taken
            rows[kind].append(
                [f"`{name}`", f"`{method.upper()} {route}`", operation["summary"], names_of(taken), answer]
            )
            for status, response in responses.items():
                meanings = re.findall(r"(`[A-Z_]+`): (.*?)(?= `[A-Z_]+`: |$)", response["description"])
                errors.update((status, code, meaning) for code, meaning in meanings)
    return {
        "http writes": table(["Operation", "Route", "Does", "Body", "Status"], in_order(rows["writes"])),
        "http body members": glossary("Member", parameters["writes"]),
        "http reads": table(["Operation", "Route", "Does", "Query", "Answer"], in_order(rows["reads"])),
        "http query parameters": glossary("Parameter", parameters["reads"]),
        "errors": table(["Status", "`error`", "Meaning"], in_order(errors)),
    }


def mcp_regions(tools: list[Json]) -> Regions:
    def effect(hints: Json) -> str:
        return "Reads" if hints["readOnlyHint"] else "Destructive" if hints["destructiveHint"] else "Writes"

    arguments = {tool["name"]: properties_of(tool["inputSchema"]) for tool in tools}
    rows = [
        [f"`{tool['name']}`", tool["description"], names_of(arguments[tool["name"]]), effect(tool["annotations"])]
        for tool in tools
    ]
    return {
        "mcp tools": table(["Tool", "Description", "Arguments", "Effect"], rows),
        "mcp arguments": glossary("Argument", arguments),
    }


def grpc_regions() -> Regions:
    """These come from the source, since a gateway does not list its gRPC statuses."""
    proto = (ROOT / "proto/kslate/v1/kslate.proto").read_text(encoding="utf-8")
    methods: dict[str, list[str]] = defaultdict(list)
    for name, stream in re.findall(r"^ *rpc (\w+)\(.*\) returns \((stream )?", proto, re.MULTILINE):
        methods["A stream" if stream else "One message"].append(name)
    refusals = (ROOT / "src/model/refusal.cpp").read_text(encoding="utf-8")
    errors: dict[str, list[str]] = defaultdict(list)
    for error, status in re.findall(r'"([A-Z_]+)",\s+\d+,\s+k(\w+),', refusals):
        errors["_".join(re.findall("[A-Z][a-z]+", status)).upper()].append(error)
    return {
        "grpc methods": table(["Answer", "Methods"], ([kind, codes(names)] for kind, names in methods.items())),
        "grpc statuses": table(["Status", "`error`"], ([f"`{key}`", codes(errors[key])] for key in sorted(errors))),
    }


def gateway_regions() -> Regions:
    """Asks a throwaway gateway, which has the starter policy, to describe itself."""

    def ask(path: str, body: Json | None = None) -> Any:
        request = json.dumps(body) if body else None
        connection.request("POST" if body else "GET", path, request, {"Authorization": f"Bearer {token}"})
        return json.load(connection.getresponse())

    with tempfile.TemporaryDirectory() as folder:
        run("kslate", "init", folder)
        token = re.findall(r"token: (\w+)", Path(folder, "keys.yaml").read_text())[0]
        serve = [str(BIN / "kslate"), "serve", "--policy=policy.yaml", "--apikeys=keys.yaml", "--listen=127.0.0.1:0"]
        with subprocess.Popen(serve, cwd=folder, env={}, stderr=subprocess.PIPE, encoding="utf-8") as gateway:
            try:
                connection = http.client.HTTPConnection(address_in(gateway.stderr or []), timeout=TIMEOUT_SECONDS)
                tools = ask("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"})["result"]["tools"]
                return http_regions(ask("/v1/openapi.json")) | mcp_regions(tools)
            finally:
                gateway.kill()


def address_in(log: Iterable[str]) -> str:
    line = ""
    for line in log:
        if found := re.search(r'"event":"listening","url":"http://(.*?)"', line):
            return found[1]
    sys.exit(f"The gateway did not start: {line}")


def run(program: str, *words: str) -> str:
    return subprocess.check_output([BIN / program, *words], env={}, encoding="utf-8", timeout=TIMEOUT_SECONDS)


def entries_in(usage: str) -> Iterator[tuple[str, str, str]]:
    """The heading, term and description of each entry of a --help. A long term has its description on the next line."""
    for heading, block in re.findall(r"^(\S.*):\n((?:  .*\n)+)", usage, re.MULTILINE):
        for line, continuation in re.findall(r"^(  \S.*)\n(?:   +(.*)\n)?", block, re.MULTILINE):
            column = len(line) if continuation else HELP_COLUMN
            yield heading, line[:column].strip(), continuation or line[column:]


def parameter_from(term: str, description: str) -> Parameter:
    """Reads a term of CLI11's, such as `--host TEXT:{a,b}=a ... REQUIRED Needs: --x Excludes: --y`."""
    parts = re.fullmatch(
        r"(?P<name>\S+) ?(?P<value>.*?)(?::\{(?P<choices>.*)\}|:INT in \[(?P<least>\d+) - (?P<most>\d+)\])?"
        r"(?:=(?P<default>[^A-Z ]\S*))?(?P<repeats> ?\.\.\.)?(?P<required> ?REQUIRED)?"
        r"(?: ?Needs: (?P<needs>.*?))?(?: ?Excludes: (?P<excludes>.*))?",
        term,
    )
    assert parts, term
    *short_names, name = parts["name"].split(",")
    sentences = [
        description.replace("<", r"\<"),
        parts["choices"] and f"Choices: {codes(parts['choices'].split(','))}",
        parts["least"] and f"From {int(parts['least']):,} to {int(parts['most']):,}",
        parts["default"] and f"Default: `{parts['default']}`",
        parts["needs"] and f"Needs {codes(parts['needs'].split())}",
        parts["excludes"] and f"Not with {codes(parts['excludes'].split())}",
        f"Also {codes(short_names)}" if short_names else "",
    ]
    value = parts["value"].replace("UINT", "N") if name.startswith("-") else ""
    return Parameter(name, value, ". ".join(filter(None, sentences)), bool(parts["required"]), bool(parts["repeats"]))


def commands_of(program: str, words: tuple[str, ...] = (), section: str = "") -> Iterator[Command]:
    """The program itself, and then each command that has no subcommands."""
    usage = run(program, *words, "--help")
    summary, synopsis = usage.splitlines()[:2]
    parameters, subcommands = [], []
    for heading, term, description in entries_in(usage):
        if heading not in ("Positionals", "Options"):
            subcommands.append((heading, term))
        elif term != "-h,--help":
            parameters.append(parameter_from(term, description))
    if not words or not subcommands:
        yield Command(words, section, summary, synopsis.partition("[OPTIONS]")[2].strip(), parameters)
    for heading, name in subcommands:
        own_section = words[0] if words and section == "Subcommands" else heading
        yield from commands_of(program, (*words, name), own_section)


def spelled(parameter: Parameter) -> str:
    return f"{parameter.name} {parameter.type}".strip()


def command_tables(commands: list[Command], shared: list[Parameter], spells_options: bool) -> str:
    """A table of the commands, and one of their parameters.

    The parameters in `shared`, which the program itself takes, are only named. With `spells_options`, a command's
    synopsis has all its options, and not just the required ones.
    """

    def synopsis(command: Command) -> str:
        options = [each for each in command.parameters if each.name.startswith("-") and each not in shared]
        # An option such as --seq may be another spelling of a positional argument.
        words = [
            spelled(each) for each in options if each.required and each.name[2:].upper() not in command.usage.split()
        ]
        if spells_options:
            words += [f"[{spelled(each)}]" + "..." * each.repeats for each in options if not each.required]
        return " ".join(filter(None, [command.name, command.usage, *words]))

    def described(users: Sequence[str]) -> str:
        others = [command.name for command in commands if command.name not in users]
        if len(users) > 1 and not others:
            return "All"
        return f"All but {codes(others)}" if len(users) > 2 * len(others) > 0 else codes(users)

    users_of: dict[tuple[str, str], list[str]] = defaultdict(list)
    for command in commands:
        for each in command.parameters:
            if each not in shared:
                users_of[spelled(each), each.meaning].append(command.name)
    rows = [[f"`{term}`", described(users), meaning] for (term, meaning), users in users_of.items()]
    shared_by: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for each in shared:
        shared_by[tuple(command.name for command in commands if each in command.parameters)].append(each.name)
    link = "See [common options](#common-options)"
    rows += [[codes(names), described(users), link] for users, names in shared_by.items() if users]
    listing = table(["Command", "Does"], ([f"`{synopsis(command)}`", command.summary] for command in commands))
    return f"{listing}\n\n{table(['Argument', 'On', 'Meaning'], rows)}"


def command_regions(program: str, spells_options: bool) -> Regions:
    top, *commands = commands_of(program)
    sections: dict[str, list[Command]] = defaultdict(list)
    for command in commands:
        sections[command.section.lower()].append(command)
    options = table(["Option", "Meaning"], ([f"`{spelled(each)}`", each.meaning] for each in top.parameters))
    return {f"{program} options": options} | {
        f"{program} {section}": command_tables(members, top.parameters, spells_options)
        for section, members in sections.items()
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing")
    checks_only = parser.parse_args().check
    regions = gateway_regions() | grpc_regions()
    regions |= command_regions("kslate", spells_options=False) | command_regions("keystone", spells_options=True)
    pages = {path: path.read_text(encoding="utf-8") for path in sorted((ROOT / "docs/reference").glob("*.md"))}
    marked = {found[2] for text in pages.values() for found in REGION.finditer(text)}
    if marked != set(regions):
        unplaced, unknown = sorted(set(regions) - marked), sorted(marked - set(regions))
        sys.exit(f"Regions to add to a page of docs/reference: {unplaced}. Regions to remove: {unknown}.")
    is_stale = False
    for path, old in pages.items():
        new = REGION.sub(lambda found: f"{found[1]}\n{regions[found[2]]}\n\n{found[3]}", old)
        if new != old and checks_only:
            name = str(path.relative_to(ROOT))
            sys.stdout.writelines(difflib.unified_diff(old.splitlines(True), new.splitlines(True), name, name, n=0))
            is_stale = True
        elif new != old:
            path.write_text(new, encoding="utf-8")
    return int(is_stale)


if __name__ == "__main__":
    sys.exit(main())
