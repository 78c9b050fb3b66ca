import contextlib
import random

import parselmouth
import pytest
from parselmouth.praat import call

from asrcore.corpus import mlf, nist, subtitles
from asrcore.corpus.textgrid import textgrid_text
from asrcore.corpus.timed import Timed, Track
from asrcore.errors import UserError


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("timed") / "labels"


def test_ctm_is_sorted_and_has_durations(path):
    nist.write_ctm(path, {"b": [Timed("new york", 1, 1.5), Timed("北京", 0.25, 1, 0.5)], "a": [Timed("x", 0, 1)]})
    assert path.read_text("utf-8") == "a 1 0.000 1.000 x\nb 1 0.250 0.750 北京 0.500\nb 1 1.000 0.500 new_york\n"
    assert nist.read_ctm(path)[Track("b")] == [Timed("北京", 0.25, 1, 0.5), Timed("new_york", 1, 1.5)]


def test_mlf_has_htks_units_and_quoting(path):
    mlf.write_mlf(path, {"a": [Timed("go", 0, 0.36), Timed("'em", 0.36, 0.5)]})
    assert path.read_text() == '#!MLF!#\n"*/a.lab"\n0 3600000 go\n3600000 5000000 "\'em"\n.\n'


@pytest.mark.parametrize("label", ["42", "'em", "don't", 'say "x"', "a\\b", "北京", ".", "///", "\\123"])
def test_any_label_survives_an_mlf(path, label):
    labels = {"take.1": [Timed(label, 0.5, 1.25)], "silent": []}
    mlf.write_mlf(path, labels)
    assert mlf.read_mlf(path) == labels


def test_mlf_scores_levels_alternatives_and_octal(path):
    path.write_text('#!MLF!#\n"/data/a.rec"\n0 5000000 g -3.5 go\n///\n0 1 no\n.\n"*/b.lab"\ncaf\\303\\251\n7\n.\n')
    assert mlf.read_mlf(path) == {"a": [Timed("g", 0, 0.5)], "b": [Timed("café", 0, 0), Timed("7", 0, 0)]}


@pytest.mark.parametrize(
    ("read", "text", "line"),
    [
        (mlf.read_mlf, '#!MLF!#\n"*/a.lab"\ngo\n', 2),
        (mlf.read_mlf, '#!MLF!#\n"*/a.lab"\ngo\n"*/b.lab"\nstop\n.\n', 2),
        (mlf.read_mlf, '#!MLF!#\n"*/a.lab"\n.\n"*/a.lab"\n.\n', 4),
        (mlf.read_mlf, '#!MLF!#\n"*" -> "/labels"\n', 2),
        (nist.read_ctm, ";; comment\na 1 0 go\n", 2),
        (nist.read_ctm, "a 1 0 nan go\n", 1),
        (nist.read_ctm, "a 1 0 1 new york\n", 1),
        (nist.read_stm, "a 1 ann 2 1 go\n", 1),
    ],
)
def test_a_defect_is_reported_with_its_line(path, read, text, line):
    path.write_text(text)
    with pytest.raises(UserError) as caught:
        read(path)
    assert caught.value.line == line


def test_damaged_text_causes_nothing_but_a_user_error(path, effort):
    generator = random.Random(0)
    pieces = [*"\n\n  .\"'\\a1", '"*/a.lab"\n', "\\377", "1e999", "-1", "9" * 400, "a 1 0 1 "]
    readers = [(nist.read_ctm, ""), (nist.read_stm, ""), (mlf.read_mlf, '#!MLF!#\n"*/b.lab"\n')]
    for read, header in readers * 200 * effort:
        path.write_text(header + "".join(generator.choices(pieces, k=generator.randrange(12))))
        with contextlib.suppress(UserError):
            assert isinstance(read(path), dict)


def test_praat_opens_the_textgrid(path):
    words = [Timed('"北京"', 0.1, 0.1 + 0.2), Timed("none", 0.3, 0.3), Timed("go", 0.29, 0.8)]
    path.write_text(textgrid_text({"words": words, "phones": []}, duration=1.0), encoding="utf-8")
    grid = parselmouth.read(str(path))
    intervals = range(1, call(grid, "Get number of intervals", 1) + 1)
    assert [call(grid, "Get label of interval", 1, i) for i in intervals] == ["", '"北京"', "go", ""]
    assert [call(grid, "Get end time of interval", 1, i) for i in intervals] == [0.1, 0.3, 0.8, 1.0]
    assert call(grid, "Get tier name", 2) == "phones"


def test_subtitles_break_at_pauses(path):
    subtitles.write_srt(path, [Timed("go", 0, 0.5), Timed("left", 0.6, 0.9996), Timed("stop", 3661.25, 3662)])
    assert path.read_text() == "1\n00:00:00,000 --> 00:00:01,000\ngo left\n\n2\n01:01:01,250 --> 01:01:02,000\nstop\n\n"
