"""Prints docs/cli.md, from the help texts of an osgar executable.

python scripts/cli_reference.py build/bin/osgar > docs/cli.md
"""

import re
import subprocess
import sys
from pathlib import Path

INTRODUCTION = """\
# Command-line reference

`scripts/cli_reference.py` generates this page from `osgar --help`.
[config.md](config.md) describes configs and `key=value` overrides.

Results go to standard output, and logs and progress to standard error. The exit status is 0 on
success, 2 for invalid input, 128 plus the signal number after an interruption, and otherwise 1.
"""


def format_help(executable_path: str, *command: str) -> str:
    """Returns the help text of `command` as a Markdown code block."""
    text = subprocess.check_output([Path(executable_path).resolve(), *command, "--help"], text=True)
    text = "\n".join(line.rstrip() for line in text.strip().splitlines())
    return "```text\n" + re.sub("\n{3,}", "\n\n", text) + "\n```\n"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    overview = format_help(sys.argv[1])
    sections = [INTRODUCTION, overview]
    for command in re.findall(r"^  (\w+)  ", overview, re.MULTILINE):
        sections += [f"## osgar {command}\n", format_help(sys.argv[1], command)]
    print("\n".join(sections), end="")


if __name__ == "__main__":
    main()
