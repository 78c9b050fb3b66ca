"""How a round of a selection was made. Later rounds, the page and `adapt` go by the latest."""

import json
from dataclasses import dataclass, field, fields


@dataclass(frozen=True)
class SelectionContext:
    """The arguments of `select`, with absolute paths. A store holds them as JSON under these names, so they stay."""

    model: str = ""  # or the name of one in the package
    names_file: str | None = None
    lm: str | None = None
    lexicon: str | None = None
    corpus: list[str] = field(default_factory=list)
    channel: int | None = None
    allow_pipes: bool = False
    method: str | None = None
    budget: str = "0"
    per_speaker: bool = False
    seed: int = 0
    hold_out: str = "0"  # so that a call with another is not taken for a stopped one's repeat
    names: list[str] = field(default_factory=list)  # of the grammar, for the page to complete

    def to_json(self) -> str:
        return json.dumps({key: value for key, value in vars(self).items() if key != "names" or value})

    @classmethod
    def from_json(cls, text: str) -> "SelectionContext":
        stored = json.loads(text)
        return cls(**{each.name: stored[each.name] for each in fields(cls) if each.name in stored})
