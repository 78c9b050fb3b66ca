"""Each lesson asserts that the library gives its plain version's numbers, so running it is the test."""

import ast
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from asrcore.recognizer.description import tying_trees
from asrcore.textbook.classroom import agree, demo_model

LESSONS = sorted((Path(__file__).parents[2] / "docs" / "lessons").glob("*.py"))


def displayed(lesson):
    """Run it, and yield the value of each bare expression, which a notebook would display."""
    namespace = {}
    for statement in ast.parse(lesson.read_text(encoding="utf-8")).body:
        if isinstance(statement, ast.Expr):
            yield eval(compile(ast.Expression(statement.value), lesson, "eval"), namespace)
        else:
            exec(compile(ast.Module([statement], []), lesson, "exec"), namespace)


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_runs_shows_its_code_and_draws(lesson, capsys):
    figures = [value for value in displayed(lesson) if isinstance(value, Figure)]
    assert figures and all("<path" in figure._repr_svg_() for figure in figures)
    assert "def " in capsys.readouterr().out
    assert "## Exercise" in lesson.read_text(encoding="utf-8").rpartition("# %%")[2]


def test_the_tree_that_the_tying_lesson_draws_asks_something():
    assert tying_trees(demo_model().tree, "AX")[0].branches


def test_numbers_that_differ_stop_a_lesson():
    with pytest.raises(AssertionError):
        agree([1.0, 2.0], [1.0, 2.02], within=0.01)


def test_the_manual_lists_every_lesson():
    page = (LESSONS[0].parents[1] / "teaching.md").read_text(encoding="utf-8")
    assert len(LESSONS) == 8 and all(f"lessons/{lesson.name}" in page for lesson in LESSONS)
