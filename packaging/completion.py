"""Prints a completion script. Usage: completion.py PATH_OF_LEASEHOLD bash|zsh|fish"""

import shlex
import sys
from pathlib import Path
from string import Template

from help_text import Command, Flag, read_command

FILES = ("FILE", "PATH")


def bash_values(flag: Flag) -> str:
    """What compgen is to offer."""
    if flag.choices:
        return f"-W {shlex.quote(' '.join(flag.choices))}"
    return "-d" if flag.value == "DIR" else "-f" if flag.value in FILES else "-W ''"


def for_bash(top: Command) -> str:
    values, words = [], []
    for command in [top, *top.commands]:
        offered = [each.name for each in command.commands] + [name for flag in command.flags for name in flag.names]
        words.append(f"    {shlex.quote(command.name)}) offer=(-W {shlex.quote(' '.join(offered))}) ;;")
        values += [f"    {' | '.join(f'{command.name}:{name}' for name in flag.names)}) offer=({bash_values(flag)}) ;;"
                   for flag in command.flags if flag.value]
    return Template(Path(__file__).with_name("completion.bash.in").read_text()).safe_substitute(
        WORDS="\n".join(words), VALUES="\n".join(values),
        RUNNERS="|".join(command.name for command in top.commands if command.takes_program))


def zsh_specifications(command: Command) -> str:
    specifications = []
    for flag in command.flags:
        action = (f"({' '.join(flag.choices)})" if flag.choices else "_files -/" if flag.value == "DIR"
                  else "_files" if flag.value in FILES else " ")
        description = flag.description.replace("]", "\\]")
        value = ":" + flag.value.replace(":", "\\:") + ":" + action if flag.value else ""
        for name in flag.names:
            joiner = "" if not flag.value else "=" if name.startswith("--") else "+"
            specifications.append(f"{'*' if flag.repeats else ''}{name}{joiner}[{description}]{value}")
    return " \\\n      ".join(map(shlex.quote, specifications))


def for_zsh(top: Command) -> str:
    return Template(Path(__file__).with_name("completion.zsh.in").read_text()).safe_substitute(
        COMMANDS="\n".join("  " + shlex.quote(f"{each.name}:{each.description}") for each in top.commands),
        TOP=zsh_specifications(top),
        CASES="\n".join(f"  {each.name})\n    _arguments {zsh_specifications(each)} ;;" for each in top.commands),
        RUNNERS="|".join(command.name for command in top.commands if command.takes_program))


def fish_line(condition: str, flag: Flag) -> list[str]:
    words = ["-n", condition, "-d", flag.description]
    for name in flag.names:
        words += ["-l" if name.startswith("--") else "-s", name.lstrip("-")]
    if flag.value in FILES:
        return [*words, "-r", "-F"]
    offered = "(__fish_complete_directories)" if flag.value == "DIR" else " ".join(flag.choices)
    return [*words, "-x", "-a", offered] if flag.value else words


def for_fish(top: Command) -> str:
    lines = [["-n", "not contains -- -- (commandline -opc)", "-f"]]
    lines += [fish_line("__fish_use_subcommand", flag) for flag in top.flags]
    for command in top.commands:
        lines.append(["-n", "__fish_use_subcommand", "-a", command.name, "-d", command.description])
        lines += [fish_line(f"contains -- {command.name} (commandline -opc)[2]", flag) for flag in command.flags]
    return "".join(f"complete -c leasehold {shlex.join(line)}\n" for line in lines)


if __name__ == "__main__":
    print({"bash": for_bash, "zsh": for_zsh, "fish": for_fish}[sys.argv[2]](read_command(sys.argv[1])), end="")
