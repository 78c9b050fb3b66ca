import pkgutil
import re
from pathlib import Path

from asrcore.cli import verbs

PAGE = (Path(__file__).parents[2] / "docs" / "teaching.md").read_text(encoding="utf-8")


def test_every_function_that_the_page_names_exists():
    names = re.findall(r"`([a-z_]+\.[a-z_]+\.[\w.]+)`", PAGE)
    assert len(names) > 30
    for name in names:
        pkgutil.resolve_name(f"asrcore.{name}")


def test_every_file_that_the_architecture_names_exists():
    root = Path(__file__).parents[2]
    files = re.findall(r"`(\w+/[\w/]*\w\.py)`", (root / "docs" / "architecture.md").read_text(encoding="utf-8"))
    assert len(files) > 10 and [name for name in files if not (root / "asrcore" / name).exists()] == []


def test_every_command_and_option_that_the_page_names_exists():
    commands = re.findall(r"(?:^|`)asrcore (\w+)([^`#\n]*)", PAGE, re.MULTILINE)
    assert len(commands) > 15
    for verb, rest in commands:
        options = {name for option in verbs.get_command(None, verb).params for name in option.opts}
        assert set(re.findall(r"--[\w-]+", rest)) <= options, verb
