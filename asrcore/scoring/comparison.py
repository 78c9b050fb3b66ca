"""Several systems scored on one reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from asrcore.scoring.errors import Score, score_transcripts
from asrcore.scoring.significance import Interval, paired_interval
from asrcore.scoring.tokens import Unit

FEWEST_FOR_INTERVAL = 6  # utterances; five all go the same way by chance more than one time in twenty


@dataclass(frozen=True)
class System:
    """One system's errors. `missing` holds the ids that it gave no hypothesis for."""

    name: str
    words: Score
    characters: Score
    missing: tuple[str, ...]

    @classmethod
    def scored(cls, name: str, reference: Mapping[str, str], hypotheses: Mapping[str, str]) -> "System":
        words, characters = (score_transcripts(reference, hypotheses, unit) for unit in ("word", "character"))
        return cls(name, words, characters, tuple(sorted(reference.keys() - hypotheses.keys())))

    def by(self, unit: Unit) -> Score:
        return self.words if unit == "word" else self.characters


@dataclass(frozen=True)
class Comparison:
    """Systems side by side. The first is the baseline, and `unit` is what the details and intervals count."""

    systems: Sequence[System]
    speakers: Mapping[str, str]
    unit: Unit = "word"

    def change(self, system: System) -> Interval | None:
        """The system's error rate less the baseline's. None for the baseline, and with too few utterances."""
        baseline = self.systems[0]
        if system is baseline or len(baseline.words.ids) < FEWEST_FOR_INTERVAL:
            return None
        return paired_interval(baseline.by(self.unit), system.by(self.unit))

    def to_dict(self, by_speaker: bool = False, confusions: int = 0, differences: bool = False) -> dict[str, Any]:
        """Plain data for JSON, with the details that are asked for. Rates are fractions."""
        systems = []
        for system in self.systems:
            score, entry = system.by(self.unit), self._summary(system)
            if by_speaker:
                entry["speakers"] = {name: _counts(part) for name, part in score.by_speaker(self.speakers).items()}
            if confusions:
                commonest = score.confusions().most_common(confusions)
                entry["confusions"] = [{**pair._asdict(), "count": count} for pair, count in commonest]
            if differences:
                entry["differences"] = {edits.id: list(edits.alignment()) for edits in score.utterances if edits.errors}
            systems.append(entry)
        return {"unit": self.unit, "systems": systems}

    def _summary(self, system: System) -> dict[str, Any]:
        score, change = system.by(self.unit), self.change(system)
        return {
            "name": system.name,
            "wer": system.words.rate,
            "cer": system.characters.rate,
            **_counts(score),
            "missing": len(system.missing),
            "change": change and {**change._asdict(), "significant": change.significant},
        }

    def __repr__(self) -> str:
        from asrcore.scoring.tables import summary
        from asrcore.tables import as_text

        return as_text(summary(self))

    def _repr_html_(self) -> str:
        from asrcore.scoring.tables import summary
        from asrcore.tables import as_html

        return as_html(summary(self))


def _counts(score: Score) -> dict[str, Any]:
    names = ("rate", "sentence_error", "substitutions", "deletions", "insertions", "length")
    return {name: getattr(score, name) for name in names} | {"utterances": len(score.utterances)}
