"""Reads the commands and flags of leasehold from its --help, so that what is made from them cannot drift."""

import re
import subprocess
from dataclasses import dataclass, field

# CLI11 starts a description here, on the next line if the flag reaches this far.
DESCRIPTION_COLUMN = 30
FLAG = re.compile(r"(?P<names>-\S+)(?: (?!Needs:|Excludes:)(?P<value>K=V|[^ =]+)(?:=(?P<default>\S+))?)?"
                  r"(?P<repeats> \.\.\.)?(?P<required> REQUIRED)?"
                  r"(?: Needs: (?P<needs>[-a-z ]+?))?(?: Excludes: (?P<excludes>[-a-z ]+))?")


@dataclass
class Flag:
    names: list[str]
    group: str
    description: str
    value: str  # Such as FILE or text|json. A switch has none.
    default: str
    repeats: bool
    required: bool
    needs: str
    excludes: str

    @property
    def choices(self) -> list[str]:
        return self.value.split("|") if "|" in self.value else []


@dataclass
class Command:
    name: str
    description: str
    footer: str = ""
    flags: list[Flag] = field(default_factory=list)
    commands: list["Command"] = field(default_factory=list)

    @property
    def takes_program(self) -> bool:
        return "after --" in self.footer


def output_of(*words: str) -> str:
    return subprocess.run(words, check=True, text=True, stdout=subprocess.PIPE).stdout


def parse_flag(usage: str, group: str, description: str) -> Flag:
    match = FLAG.fullmatch(usage)
    if not match or not description:
        raise SystemExit(f"cannot read the flag {usage!r} in --help. Has CLI11 changed its layout?")
    part = match.groupdict("")
    return Flag(part["names"].split(","), group, description, part["value"], part["default"], bool(part["repeats"]),
                bool(part["required"]), part["needs"], part["excludes"])


def read_command(program: str, *name: str) -> Command:
    description, _usage, text = output_of(program, *name, "--help").split("\n", 2)
    command = Command(" ".join(name), description)
    group = ""
    for line in text.replace("\n" + " " * DESCRIPTION_COLUMN, "\t").splitlines():
        if line.startswith("  "):
            left, right = line.split("\t") if "\t" in line else (line[:DESCRIPTION_COLUMN], line[DESCRIPTION_COLUMN:])
            if group == "Subcommands":
                command.commands.append(read_command(program, left.strip()))
            else:
                command.flags.append(parse_flag(left.strip(), group, right))
        elif line.endswith(":"):
            group = line[:-1]
        else:
            command.footer = f"{command.footer} {line}".strip()
    if not command.flags:
        raise SystemExit(f"found no flags in the --help of {command.name or program}. Has CLI11 changed its layout?")
    return command
