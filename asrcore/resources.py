"""Where the recipes, settings and data that ship with the package are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds them inside the package, and a checkout beside it.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

RECIPES = _ROOT / "recipes"
CONF = _ROOT / "conf"
DATA = _ROOT / "data"
