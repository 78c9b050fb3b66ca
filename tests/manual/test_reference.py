"""The reference lists all that there is, and no page names a command or an option that there is not."""

import re
from pathlib import Path

import click
import pytest

import asrcore
from asrcore.adaptation.methods import ADAPTERS
from asrcore.cli import VERBS, verbs
from asrcore.selection.methods import SELECTORS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS, API = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8").split("## The rest of the Python API")
OPTION = re.compile(r"--[\w-]+")


def options_of(verb):
    parameters = verbs.get_command(None, verb).params
    return {name for each in parameters if isinstance(each, click.Option) for name in each.opts}


@pytest.mark.parametrize("verb", VERBS)
def test_a_verbs_row_lists_exactly_its_options(verb):
    row = re.search(rf"^\| `{verb}\b.*", COMMANDS, re.MULTILINE)[0]
    for shorthand, meaning in re.findall(r"^\| ([A-Z]+) \|(.*)", COMMANDS, re.MULTILINE):
        row = row.replace(shorthand, meaning)
    assert set(OPTION.findall(row)) == options_of(verb)


def test_exactly_the_public_names_are_listed():
    cells = "".join(re.findall(r"^\| (`.*?) \|", API, re.MULTILINE))
    assert {*re.findall(r"`(\w+)[(`]", cells), *VERBS} - {"cache"} == set(asrcore.__all__)
    assert all(callable(getattr(asrcore, name)) for name in asrcore.__all__)


def test_features_is_still_the_verb_after_an_import_from_the_package():
    from asrcore.features import spectrum

    assert callable(spectrum.power_spectrum)
    assert asrcore.features.__module__ == "asrcore.workflow.features"


def test_every_method_is_listed():
    assert {*SELECTORS, *ADAPTERS} <= set(re.findall(r"`([\w-]+)`", COMMANDS))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_and_options_exist(page):
    text = page.read_text(encoding="utf-8")
    code = re.findall(r"```sh\n(.*?)```", text, re.DOTALL) + re.findall(r"`(asrcore [^`\n]*)`", text)
    for verb, rest in re.findall(r"^asrcore ([a-z]+)([^#\n]*)", "\n".join(code), re.MULTILINE):
        assert verb in VERBS and set(OPTION.findall(rest)) <= {*options_of(verb), "--help"}, verb + rest
