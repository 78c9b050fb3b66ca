"""Seeded damage to good input: the result is usable, or a UserError. Nothing else may be raised."""

import contextlib
import random

import numpy as np
import pytest

from asrcore.errors import UserError
from asrcore.language.arpa import read_arpa, write_arpa
from asrcore.language.kneser_ney import estimate
from asrcore.language.lexicon import Lexicon, read_lexicon
from asrcore.language.mixing import interpolate
from asrcore.language.names import NameList, read_names
from asrcore.language.pronounce import pronounce
from asrcore.language.pruning import prune

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROUNDS = 400
PIECES = [
    *" \t\n,;#\"'()[]<>-.\\=01a北é²٣\u200b\u2028",
    "",
    "(2)",
    "nan",
    "inf",
    "1e999",
    "1e308",
    "-99",
    "<s>",
    "9" * 30,
]
MODEL = estimate([list("abc"), list("ab"), list("cab")])


class Everything:
    def __contains__(self, word):
        return True


def check_graph(graph):
    """What the search's kernels rely on."""
    states = len(graph.backoff)
    assert graph.first_arc[0] == 0
    assert graph.first_arc[-1] == len(graph.word) == len(graph.target) == len(graph.cost)
    assert len(graph.first_arc) - 1 == len(graph.backoff_cost) == len(graph.final_cost) == states
    assert set(graph.word) <= set(range(len(graph.words)))
    assert set(graph.target) <= set(range(states)) >= set(graph.backoff) - {-1}
    assert all((np.diff(words) > 0).all() for words in np.split(graph.word, graph.first_arc))
    assert np.isfinite([*graph.cost, *graph.backoff_cost, graph.final_cost.min()]).all()
    assert {array.dtype.name for array in (*graph.arrays, graph.final_cost)} == {"int32", "float32"}


def use_grammar(grammar):
    check_graph(grammar.word_graph(Everything()))
    assert type(grammar).from_arrays(grammar.to_arrays()).fingerprint == grammar.fingerprint


def use_model(path):
    model = read_arpa(path)
    use_grammar(model)
    use_grammar(prune(interpolate(model, MODEL, 0.5), 15))


def use_lexicon(path):
    lexicon = read_lexicon(path)
    try:
        assert Lexicon.from_text(lexicon.to_text()) == lexicon
    except UserError as error:
        pytest.fail(f"its own text is refused: {error}")
    assert set(pronounce(["bad"], lexicon).phones) <= set(lexicon.phones)


def accepted_share(path, text, use, effort):
    generator, accepted = random.Random(0), 0
    for _ in range(ROUNDS * effort):
        damaged = text
        for _ in range(generator.randint(1, 4)):
            at = generator.randrange(len(damaged) + 1)
            damaged = damaged[:at] + generator.choice(PIECES) + damaged[at + generator.choice([0, 0, 1, 5]) :]
        path.write_text(damaged, encoding="utf-8")
        with contextlib.suppress(UserError):
            use(path)
            accepted += 1
    return accepted / (ROUNDS * effort)


def test_damaged_lexicons(tmp_path, effort):
    assert 0 < accepted_share(tmp_path / "file", "A AH\nA(2) 0.5 EY\nDAB\tD AE B # x\n", use_lexicon, effort) < 1


def test_damaged_name_lists(tmp_path, effort):
    text = 'New York\t2\n"a, b",0.5\n北京\n'
    assert 0 < accepted_share(tmp_path / "file", text, lambda path: use_grammar(read_names(path)), effort) < 1


def test_damaged_arpa_files(tmp_path, effort):
    write_arpa(MODEL, path := tmp_path / "file")
    assert 0 < accepted_share(path, path.read_text(), use_model, effort) < 1


@pytest.mark.parametrize("grammar", [MODEL, NameList(["a b", "c"], [1, 2])], ids=["n-grams", "names"])
def test_damaged_arrays(grammar, effort):
    generator, refused = np.random.default_rng(0), 0
    for _ in range(ROUNDS * effort):
        arrays = {name: array.copy() for name, array in grammar.to_arrays().items()}
        array = arrays[name := generator.choice(list(arrays))]
        array.view(np.uint8)[generator.integers(array.nbytes)] = generator.choice([0, 1, 2, 10, 127, 255])
        forms = [array, array, array, array[1:], array[:0], array[None], array.view(np.int8), array.view(np.uint8)]
        arrays[name] = forms[generator.integers(len(forms))]
        try:
            use_grammar(type(grammar).from_arrays(arrays))
        except UserError:
            refused += 1
    assert 0 < refused < ROUNDS * effort
