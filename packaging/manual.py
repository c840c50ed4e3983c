"""Prints the manual page. Usage: SOURCE_DATE_EPOCH=... manual.py PATH_OF_LEASEHOLD"""

import os
import sys
import time
from itertools import groupby
from pathlib import Path
from string import Template

from help_text import Command, Flag, output_of, read_command


def escape(text: str) -> str:
    return text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq").replace("~", "\\(ti")


def usage_of(flag: Flag, names: list[str]) -> str:
    value = f" \\fI{escape(flag.value)}\\fR" if flag.value else ""
    return ", ".join(f"\\fB{escape(name)}\\fR" for name in names) + value


def entry_for(flag: Flag) -> str:
    sentences = [flag.description, flag.default and f"Default: {flag.default}", flag.needs and f"Needs {flag.needs}",
                 flag.excludes and f"Not with {flag.excludes}"]
    return f".TP\n{usage_of(flag, flag.names)}\n{escape('. '.join(filter(None, sentences)))}."


def entries_for(flags: list[Flag]) -> list[str]:
    lines = []
    for group, members in groupby(flags, lambda flag: flag.group):
        if group != "Options":
            lines.append(f".SS {escape(group)}")
        lines += map(entry_for, members)
    return lines


def section_for(command: Command, common: list[Flag]) -> list[str]:
    synopsis = [f"\\fBleasehold {escape(command.name)}\\fR"]
    synopsis += [usage_of(flag, flag.names[-1:]) for flag in command.flags if flag.required]
    synopsis.append("[\\fIFLAG\\fR...]" + (" \\fB\\-\\-\\fR \\fICOMMAND\\fR..." if command.takes_program else ""))
    return [f".SH LEASEHOLD {escape(command.name.upper())}", " ".join(synopsis), ".PP",
            escape(f"{command.description}. {command.footer}".strip()),
            *entries_for([flag for flag in command.flags if flag not in common])]


def page_for(program: str) -> str:
    top = read_command(program)
    common = [flag for flag in top.commands[0].flags if all(flag in command.flags for command in top.commands)]
    return Template(Path(__file__).with_name("leasehold.1.in").read_text()).substitute(
        date=time.strftime("%Y-%m-%d", time.gmtime(int(os.environ["SOURCE_DATE_EPOCH"]))),
        version=output_of(program, "--version").strip(),
        description=escape(top.description),
        commands="\n".join(f".TP\n.B {escape(each.name)}\n{escape(each.description)}." for each in top.commands),
        common="\n".join(entries_for(common)),
        sections="\n".join(line for command in top.commands for line in section_for(command, common)))


if __name__ == "__main__":
    print(page_for(sys.argv[1]), end="")
