import json
import shlex

from click.testing import CliRunner

import asrcore
from asrcore.cli import verbs


def test_the_demo_gains_and_its_next_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "asrcore-demo").mkdir()
    demo = asrcore.demo()
    baseline, adapted = json.loads((tmp_path / "asrcore-demo-2" / "results.json").read_text())["systems"]
    assert adapted["human_labels"] == 60
    assert adapted["error"] < baseline["error"] / 2
    assert f"{100 * (1 - adapted['error']):.2f}%" in (demo.folder / "report.html").read_text(encoding="utf-8")
    assert f"{100 * (1 - adapted['error']):.1f}% after" in str(demo)

    (_, folder), *commands = map(shlex.split, demo.commands)
    monkeypatch.chdir(folder)
    for _, *arguments in commands:
        if arguments[0] != "label":  # which waits for a person
            result = CliRunner().invoke(verbs, arguments)
            assert result.exit_code == 0, result.output
