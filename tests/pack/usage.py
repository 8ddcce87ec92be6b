"""The commands and options that `memtop --help` names."""

import re

OPTION = r"(?<![\w-])--[a-z][a-z-]*"


def commands_in(text):
    return re.findall(r"^  memtop ([a-z]+)", text, re.MULTILINE)


def options_in(text):
    return set(re.findall(OPTION, text))
