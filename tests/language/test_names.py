import math

import numpy as np
import pytest

from asrcore.errors import UserError
from asrcore.language.names import NameList, read_names
from asrcore.search.alignment import transcript_graph

KNOWN = {"new", "knew", "york", "city", "a.m.", "ten", "北京", "大学", "北"}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", name="names.txt"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_names(tmp_path / name)

    return read


def test_prefixes_homophones_and_phrases_cost_their_priors(graph_cost):
    names = NameList(["New York", "New York City", "new", "knew", "Ten a.m.", "北京大学", "北京"], range(1, 8))
    said = ["new york", "new york city", "new", "knew", "ten a.m.", "北京 大学", "北京"]
    graph = names.word_graph(KNOWN)
    for index, words in enumerate(map(str.split, said)):
        assert graph_cost(graph, words) == pytest.approx(-math.log((index + 1) / 28), abs=1e-5)
        assert names.name_of(words) == index
    for words in [[], ["york"], ["new", "city"], ["ten"]]:
        assert graph_cost(graph, words) == math.inf
        assert names.name_of(words) is None


def test_names_with_the_same_words_share_their_prior(graph_cost):
    graph = NameList(["New York", "New-York", "city"]).word_graph(KNOWN)
    assert graph_cost(graph, ["new", "york"]) == pytest.approx(-math.log(2 / 3))


def test_no_unpronounceable_name_is_dropped():
    names = NameList(["New York", "New Delhi", "???", "北京西"])
    assert names.unknown_words(KNOWN) == ("delhi", "西")
    with pytest.raises(UserError, match=r"3 of 4 names.*New Delhi \(delhi\), \?\?\? \(no words\), 北京西 \(西\)"):
        names.word_graph(KNOWN)


@pytest.mark.parametrize(
    "text",
    [
        "New York\t2.5\nSmith, John\nRoute 66\t1\n",
        "# places\r\n\r\n New\u00a0 York \t2.5\t\r\nSmith, John\t\r\nRoute 66",
        'Places,\n,\nName,Weight\nNew York,2.5\n"Smith, John",1\n"Route 66","1"\n,\n',
        "count;id;name;remark\n2,5;7;New York;\n;8;Smith, John;ask\n1;9;Route 66;\n",
        "New York;2,5\nSmith, John;\nRoute 66;1\n",
        "New York 2.5\nSmith, John 1\nRoute 66 1\n",
        "New York\t2\nSmith, John\nRoute 66\nNEW YORK\t0.5\nsmith, john\n",
        "```text\nNew York\t2.5\nSmith, John\nRoute 66\n```\n",
    ],
    ids=["tabs", "untidy", "sheet", "more columns", "decimal comma", "spaces", "repeats", "fenced"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_every_form_gives_the_same_list(read, text, encoding):
    names = read(text, encoding)
    assert (names.names, names.weights.tolist()) == (("New York", "Smith, John", "Route 66"), [2.5, 1, 1])


def test_a_total_is_a_name_unless_it_adds_up_the_others(read):
    assert read("name,count\nShell,7\nEsso,5\nTOTAL,12\n").names == ("Shell", "Esso")
    assert read("Shell\nEsso\nTotal:;2\n").names == ("Shell", "Esso")
    assert read("name,count\nShell,7\nEsso,5\nTotal,4\n").names == ("Shell", "Esso", "Total")
    assert read("Shell\nEsso\nTotal\n").names == ("Shell", "Esso", "Total")


def test_numbers_under_an_unknown_heading_are_pointed_out(read, caplog):
    assert read("id,name,visits\n1,a,70\n2,b,5\n").weights.tolist() == [1, 1]
    assert "`visits` are not used" in caplog.text and "`id`" not in caplog.text


def test_a_lone_heading_is_one_only_in_a_sheet(read):
    assert read("name\nrank\n").names == ("name", "rank")
    assert read("name\nrank\n", name="names.csv").names == ("rank",)


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [
        ("a\t1\nb\t0\n", "weight is 0", 2),
        ("a\t1\nb\t-2\n", "weight is -2", 2),
        ("a\t1\nb\tmany\n", "not a number", 2),
        ("a\t1,250\n", "thousands or decimals", 1),
        ("a;1.250\nb;0,5\n", "thousands or decimals", 1),
        ("name,weight\na,n/a\n", "not a number", 2),
        ("Gate 1\nGate 2\n", "may be a weight", 1),
        ("\n", "no names", None),
        ("Places\nby visits\n\na\t1\nb\t2\nc\t3\n", "looks like a title", 1),
        ("place,visits\na,1\nb,2\n", "looks like a title", 1),
    ],
)
def test_an_ambiguous_list_is_refused_with_its_line(read, text, cause, line):
    with pytest.raises(UserError, match=cause) as caught:
        read(text)
    assert caught.value.line == line


def test_arrays_restore_the_list_and_weights_change_its_fingerprint():
    names = NameList(["北京", "New York"], [3, 1])
    restored = NameList.from_arrays(names.to_arrays())
    assert (restored.names, restored.fingerprint) == (names.names, names.fingerprint)
    assert names.with_weights([1, 1]).fingerprint != names.fingerprint
    with pytest.raises(UserError):
        names.with_weights([1, np.nan])


def test_a_chain_accepts_only_its_transcript(graph_cost):
    graph = transcript_graph([["a", "b", "a"]])[0]
    assert [graph_cost(graph, words) for words in ["aba", "ab", "abab", "bab"]] == [0, math.inf, math.inf, math.inf]
    assert graph_cost(transcript_graph([[]])[0], []) == 0
