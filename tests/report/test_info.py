import re
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import asrcore
from asrcore.acoustic.tree import ASKS, CENTRE, LEAF, LEFT, NO, POSITION, QUESTION, STATE, YES, Tree
from asrcore.cli import verbs
from asrcore.phones import POSITION_NAMES, PhoneSet
from asrcore.recognizer.description import tying_trees
from asrcore.recognizer.model import GaussianSets
from asrcore.report import model_plots as plots
from asrcore.textbook import classroom


def test_the_command_prints_the_facts_and_a_phones_trees(demo_model, demo_model_file):
    output = CliRunner().invoke(verbs, ["info", str(demo_model_file), "--phone", "AX"]).output
    assert re.search(rf"tied states +{demo_model.tree.state_count}\n", output) and "200 names" in output
    shown = sorted(map(int, re.findall(r": state (\d+)", output)))
    assert shown == np.flatnonzero(demo_model.tree.phone_of_state == demo_model.tree.phones.index["AX"]).tolist()
    refusal = CliRunner().invoke(verbs, ["info", str(demo_model_file), "--phone", "QQ"])
    assert refusal.exit_code == 2 and "AX" in refusal.output


def test_following_the_readable_questions_reaches_the_models_own_state():
    tree, rng = classroom.demo_model().tree, np.random.default_rng(0)
    assert set(tree.nodes[:, ASKS]) >= {LEFT, POSITION}
    names, subjects = tree.phones.names, ("left phone", "phone", "right phone", "position in the word")
    for context in rng.integers([len(names)] * 3 + [4], size=(500, 4)):
        said = dict(zip(subjects, [*(names[p] for p in context[:3]), POSITION_NAMES[context[3]]], strict=True))
        node, branch = tree.roots[context[CENTRE], 1], tying_trees(tree, names[context[CENTRE]])[1]
        while tree.nodes[node, ASKS] != LEAF:
            is_yes = tree.questions[tree.nodes[node, QUESTION], context[tree.nodes[node, ASKS]]]
            node = tree.nodes[node, YES if is_yes else NO]
        while branch.branches:
            subject, members = re.fullmatch(r"(.+) is (?:one of )?(.+)\?", branch.text).groups()
            branch = branch.branches[said[subject] not in members.split()]
        assert branch.text == f"state {tree.nodes[node, STATE]}"


@pytest.mark.parametrize(
    ("asks", "members", "text"),
    [
        (LEFT, [2, 3], "left phone is a?"),
        (LEFT, [2, 3, 4], "left phone is one of a e1?"),
        (LEFT, [0, 1, 2, 3, 4, 5], "left phone is t?"),
        (CENTRE, [2, 4], "phone is marked 1?"),
        (POSITION, [2], "position in the word is last?"),
    ],
)
def test_questions_about_tones_read_briefly(asks, members, text):
    stumps = Tree.monophones(PhoneSet.of(["a1", "a2", "e1", "e2", "t"]), [2] * 7)
    count = stumps.state_count
    nodes = np.vstack([stumps.nodes, stumps.nodes[stumps.roots[2, 0]], [LEAF, count, -1, -1]])
    nodes[stumps.roots[2, 0]] = asks, 0, count, count + 1
    tree = replace(stumps, nodes=nodes, questions=np.isin(np.arange(7), members)[None])
    assert tying_trees(tree, "a")[0].text == text


def test_the_page_draws_a_tree_that_asks_something(tmp_path):
    asrcore.info(classroom.demo_model(), out=tmp_path / "page.html")
    assert re.search(r"<text[^>]*>(left|right) phone is ", (tmp_path / "page.html").read_text("utf-8"))


def test_the_page_and_the_plots_show_what_adaptation_moved(plain_model, tmp_path):
    base = plain_model.base.plain
    shift = np.outer(base.state_of == 7, np.eye(base.dimension)[0] * 2)
    model = replace(plain_model, adapted={"<b>ann": GaussianSets(base.changed(means=base.means + shift))})
    gsd = plots.state_changes(plain_model, model, "<b>ann")
    assert np.flatnonzero(gsd).tolist() == [7] and gsd[7] == pytest.approx(2 * np.diff(base.first)[7] ** 0.5, 1e-4)
    assert plots.plot_gsd(model, gsd).axes[0].get_xticklabels()[0].get_text() == plots.state_phones(model)[7]
    curve = plots.plot_training(model).axes[0].lines[0].get_ydata()
    assert list(curve) == model.history[0]["log_likelihoods"]

    assert "<b>ann" in str(asrcore.info(model, out=tmp_path / "page.html"))
    page = (tmp_path / "page.html").read_text("utf-8")
    assert page.count("<svg") == 4 and "trees ask nothing" in page
    assert "&lt;b&gt;ann" in page and "<b>ann" not in page + model._repr_html_()


def test_a_model_with_no_history_grammar_or_questions_gets_a_page(demo, tmp_path):
    few = asrcore.Corpus(list(asrcore.read_corpus(demo / "train"))[:6])
    model = asrcore.train(few, demo / "lexicon.txt", config={"training": {"last_stage": "monophone"}}, jobs=1)
    facts = asrcore.info(replace(model, history=(), grammar=None), out=tmp_path / "page.html").facts
    assert facts["grammar"] == "none" and "?" not in "".join(tying_trees(model.tree, "AX")[0].lines())
