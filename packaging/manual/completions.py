"""Completions for bash, zsh and fish.

Each script follows the words typed so far down the tree of commands, and offers what belongs to the one it reaches.
`links` maps other names of the program to the commands that they run.
"""

import re
from shlex import quote

from commands import Argument, Command

BASH = """\
_{name}() {{
  local cur prev words cword
  _init_completion || return
  local at={name} word commands='' options=''
  case ${{words[0]##*/}} in
{links}
  esac
  for word in "${{words[@]:1:cword-1}}"; do
    case "$at $word" in
      {paths}) at+=" $word" ;;
    esac
  done
  case "$at $prev" in
{values}
  esac
  case $at in
{offers}
  esac
  if [[ $cur == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$options" -- "$cur")
  elif [[ $commands ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$cur")
  else
    _filedir
  fi
}}
complete -F _{name} {names}
"""

ZSH = """\
#compdef {names}

local at={name} index start=1
local -a below specs
case $service in
{links}
esac
for (( index = 2; index < CURRENT; index++ )); do
  case "$at $words[index]" in
    {paths}) at+=" $words[index]" start=$index ;;
  esac
done
shift $(( start - 1 )) words
(( CURRENT -= start - 1 ))
case $at in
{offers}
esac
if (( $#below )); then
  _arguments $specs '*:command:{{_describe command below}}'
else
  _arguments $specs '*:file:_files'
fi
"""

FISH = """\
function __{name}_at
    set -l words (commandline -opc)
    set -l at {name}
    switch (string replace -r '.*/' '' -- $words[1])
{links}
    end
    for word in $words[2..-1]
        contains -- "$at $word" {paths}
        and set at "$at $word"
    end
    test $at = $argv[1]
end

# The file is read under each of its names, and defines the completions of that one.
set -l program (string replace -r '.*/(.*)\\.fish$' '$1' -- (status filename))
{offers}
"""


def _paths(root: Command) -> list[str]:
    return [quote(command.path) for command in root.walk() if command is not root]


def _sh_parts(root: Command, links: dict[str, str]) -> dict[str, str]:
    return {
        "name": root.name,
        "names": " ".join([root.name, *links]),
        "links": "\n".join(f"    {link}) at+=' {group}' ;;" for link, group in links.items()),
        "paths": " | ".join(_paths(root)),
    }


def bash(root: Command, links: dict[str, str]) -> str:
    offers, values = [], []
    for command in root.walk():
        commands = " ".join(below.name for below in command.commands)
        options = " ".join(name for option in command.options for name in option.names)
        offers.append(f"    {quote(command.path)}) commands={quote(commands)} options={quote(options)} ;;")
        for option in command.options:
            if option.value:
                pattern = " | ".join(quote(f"{command.path} {name}") for name in option.names)
                values.append(f"    {pattern}) {_bash_value(option)}return ;;")
    return BASH.format(**_sh_parts(root, links), offers="\n".join(offers), values="\n".join(values))


def _bash_value(option: Argument) -> str:
    if option.choices:
        return f'mapfile -t COMPREPLY < <(compgen -W {quote(" ".join(option.choices))} -- "$cur"); '
    return "_filedir; " if option.takes_path else ""


def zsh(root: Command, links: dict[str, str]) -> str:
    offers = []
    for command in root.walk():
        commands = " ".join(quote(f"{below.name}:{below.summary}") for below in command.commands)
        specs = " ".join(quote(_zsh_spec(name, option)) for option in command.options for name in option.names)
        offers.append(f"  {quote(command.path)}) below=({commands}) specs=({specs}) ;;")
    return ZSH.format(**_sh_parts(root, links), offers="\n".join(offers))


def _zsh_spec(name: str, option: Argument) -> str:
    summary, value = (re.sub(r"[][:\\]", r"\\\g<0>", text) for text in (option.summary, option.value))
    action = f"({' '.join(option.choices)})" if option.choices else "_files" if option.takes_path else " "
    return f"*{name}[{summary}]" + (f":{value}:{action}" if value else "")


def fish(root: Command, links: dict[str, str]) -> str:
    offers = []
    for command in root.walk():
        start = f"complete -c $program -n \"__{root.name}_at '{command.path}'\""
        offers += [f"{start} -f -a {below.name} -d {_fish_text(below.summary)}" for below in command.commands]
        offers += [f"{start} {_fish_option(option)} -d {_fish_text(option.summary)}" for option in command.options]
    cases = [f"        case {link}\n            set at '{root.name} {group}'" for link, group in links.items()]
    return FISH.format(name=root.name, links="\n".join(cases), paths=" ".join(_paths(root)), offers="\n".join(offers))


def _fish_text(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"


def _fish_option(option: Argument) -> str:
    words = [f"-l {name[2:]}" if name.startswith("--") else f"-s {name[1:]}" for name in option.names]
    if option.value:
        words.append("-r -F" if option.takes_path else "-x")
    if option.choices:
        words.append(f"-a {_fish_text(' '.join(option.choices))}")
    return " ".join(words)
