import importlib
import re
from functools import reduce
from pathlib import Path

from asrcore.cli import verbs

PAGE = (Path(__file__).parents[2] / "docs" / "teaching.md").read_text(encoding="utf-8")


def test_every_function_that_the_page_names_exists():
    names = re.findall(r"`([a-z_]+\.[a-z_]+)\.([\w.]+)`", PAGE)
    assert len(names) > 30
    for module, name in names:
        reduce(getattr, name.split("."), importlib.import_module(f"asrcore.{module}"))


def test_every_command_and_option_that_the_page_names_exists():
    commands = re.findall(r"(?:^|`)asrcore (\w+)([^`#\n]*)", PAGE, re.MULTILINE)
    assert len(commands) > 15
    for verb, rest in commands:
        options = {name for option in verbs.get_command(None, verb).params for name in option.opts}
        assert set(re.findall(r"--[\w-]+", rest)) <= options, verb


def test_the_python_example_runs(demo_model_file, demo):
    code, namespace = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {}
    exec(
        code.replace('"my.model"', repr(str(demo_model_file))).replace('"data/demo/test"', repr(str(demo / "test"))),
        namespace,
    )
    assert namespace["heard"].scores.shape == (len(namespace["heard"].frames), namespace["model"].tree.state_count)
