"""LJSpeech's metadata.csv, which is not CSV: it has no header, and its quotation marks are plain text."""

from pathlib import Path

from asrcore.corpus.entries import keyed, values
from asrcore.corpus.folders import find_audio, is_audio
from asrcore.corpus.model import Utterance
from asrcore.corpus.paths import id_from_name
from asrcore.errors import UserError
from asrcore.files import read_lines


def read_ljspeech(path: Path) -> list[Utterance]:
    """Lines of `id|text|text with its numbers spelt out`, read by one speaker. Nothing if no line has a bar."""
    rows = {number: [cell.strip() for cell in line.split("|")] for number, line in read_lines(path)}
    if all(len(cells) == 1 for cells in rows.values()):
        return []
    _check_columns(rows, path)
    entries = ((number, _bare_name(cells[0]), _text(cells)) for number, cells in rows.items() if cells[0])
    texts = values(keyed(entries, path))
    folder = path.parent / "wavs" if (path.parent / "wavs").is_dir() else path.parent
    speaker = id_from_name(path.parent.name)
    return [
        Utterance(id_from_name(name), audio, speaker=speaker, text=text or None)
        for (name, text), audio in zip(texts.items(), find_audio(folder, list(texts)), strict=True)
    ]


def _check_columns(rows: dict[int, list[str]], path: Path) -> None:
    """Speech synthesisers use the same layout with a speaker before or after the text. Speakers repeat."""
    for number, cells in rows.items():
        if len(cells) < 2 or any(cells[3:]):
            raise UserError("this is not a line of LJSpeech", "Write `id|text|normalised text`.", path, number)
    full = [cells for cells in rows.values() if len(cells) > 2 and all(cells[:3])]
    fewer, more = sorted(len({cells[column] for cells in full}) for column in (1, 2))
    if 2 * fewer < more:
        remedy = "Name them in a first line, such as `audio|speaker|text`."
        raise UserError("the last two columns are not two forms of one text, as LJSpeech's are", remedy, path)


def _text(cells: list[str]) -> str:
    return "".join(cells[2:]) or cells[1]


def _bare_name(name: str) -> str:
    """Copies of the layout often write the id a as "a", a.wav or wavs/a.wav."""
    name = name.strip('"')
    return (name.rpartition(".")[0] if is_audio(Path(name)) else name).removeprefix("wavs/")
