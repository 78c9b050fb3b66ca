from typing import Literal

import msgspec
import pytest

from asrcore import settings
from asrcore.errors import UserError


class Search(msgspec.Struct, frozen=True):
    beam: float = 10.0


class Recipe(msgspec.Struct, frozen=True):
    name: str = ""
    kind: Literal["mfcc", "plp"] = "mfcc"
    search: Search = Search()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_gives_typed_settings_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "mine.toml"
    path.write_bytes('name = "café"\r\n[search]\r\nbeam\xa0= "12"'.encode(encoding))
    assert settings.convert(settings.read_config(path), Recipe, path) == Recipe("café", search=Search(12.0))


def test_a_name_finds_built_in_settings_and_a_wrong_one_lists_them(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "CONF", tmp_path)
    (tmp_path / "tiny.toml").write_text("name = 'x'")
    assert settings.read_config("tiny") == {"name": "x"}
    with pytest.raises(UserError, match="one of: tiny"):
        settings.read_config("tinny")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[search]\nbean = 1", r"unknown setting `search.bean`\n.*: beam"),
        ("search.beam = 'wide'", "`search.beam`"),
        ("kind = 'PLP'", "`kind` cannot be 'PLP'\nGive one of: mfcc, plp"),
        ("\nname: x", "line 2"),
    ],
)
def test_a_mistake_names_the_file_and_the_setting(tmp_path, text, message):
    path = tmp_path / "mine.toml"
    path.write_text(text)
    with pytest.raises(UserError, match=message) as caught:
        settings.convert(settings.read_config(path), Recipe, path)
    assert caught.value.path == path
