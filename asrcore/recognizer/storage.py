"""A model as one file: safetensors arrays and a JSON header. None of it is code, and loading checks all of it.

docs/models.md gives the format.
"""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from asrcore.acoustic.gaussians import Gaussians
from asrcore.acoustic.tree import Tree
from asrcore.cache import Arrays, fingerprint
from asrcore.errors import UserError
from asrcore.features.front_end import FrontEnd, MeanScope
from asrcore.features.settings import FeatureSettings
from asrcore.files import PathLike, atomic_path
from asrcore.language.lexicon import Lexicon
from asrcore.language.names import NameList
from asrcore.language.ngram import NGramModel
from asrcore.phones import PhoneSet
from asrcore.recognizer.model import DecodeSettings, GaussianSets, Grammar, Model
from asrcore.recognizer.validation import validate

FORMAT_VERSION = 1

_GrammarKind = Literal["names", "ngram"] | None


class _Header(msgspec.Struct, forbid_unknown_fields=True):
    features: FeatureSettings
    mean_scope: MeanScope
    phones: tuple[str, ...]
    pauses: dict[str, Annotated[float, msgspec.Meta(gt=0, lt=1)]]
    decoding: DecodeSettings
    grammar: _GrammarKind
    adapted_grammar: _GrammarKind
    adapted: tuple[str, ...]
    history: tuple[dict[str, Any], ...]


def save_model(model: Model, path: PathLike) -> None:
    check_replaceable(path)
    header, arrays = to_arrays(model)
    metadata = {"asrcore": str(FORMAT_VERSION), "header": header, "checksum": _checksum(header, arrays)}
    with atomic_path(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(arrays, metadata))


def check_replaceable(path: PathLike) -> None:
    """A model may replace an earlier model, but no other file."""
    if Path(path).exists():
        try:
            _read(path, with_arrays=False)
        except UserError:
            raise UserError("exists, and is not a model", "Give another name for the new model.", path) from None


def load_model(path: PathLike) -> Model:
    metadata, arrays = _read(path)
    try:
        if metadata["checksum"] != _checksum(metadata["header"], arrays):
            raise ValueError("its checksum is wrong")
        return from_arrays(metadata["header"], arrays)
    except (KeyError, ValueError, TypeError, IndexError, msgspec.MsgspecError, UserError) as error:
        cause = error.cause if isinstance(error, UserError) else error
        raise UserError(f"the model is damaged: {cause}", "Copy or train it again.", path) from None


def _read(path: PathLike, with_arrays: bool = True) -> tuple[dict[str, str], Arrays]:
    if not Path(path).is_file():
        remedy = "Give a file that `asrcore train` or `adapt` wrote, or `en` for the starter model."
        raise UserError("there is no such model file", remedy, path)
    try:
        with safetensors.safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            version = int(metadata["asrcore"])
            if version > FORMAT_VERSION:
                raise UserError(f"the model has format {version}, from a newer asrcore", "Upgrade asrcore.", path)
            return metadata, {name: file.get_tensor(name) for name in (file.keys() if with_arrays else ())}
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError, AttributeError):
        remedy = "A command takes the model first. If this should be one, copy or train it again."
        raise UserError("not an asrcore model, or one that is cut short", remedy, path) from None


def _checksum(header: str, arrays: Arrays) -> str:
    return fingerprint(header, *(part for name in sorted(arrays) for part in (name, arrays[name])))


def model_key(model: Model) -> str:
    """A hash of all that a model's file would hold."""
    header, arrays = to_arrays(model)
    return fingerprint(header, *arrays.values())


def to_arrays(model: Model) -> tuple[str, Arrays]:
    front_end, tree = model.front_end, model.tree
    arrays = {"training_mean": front_end.training_mean, "stay": model.stay}
    arrays |= {"tree/roots": tree.roots, "tree/nodes": tree.nodes, "tree/questions": tree.questions}
    arrays["lexicon"] = np.frombuffer(model.lexicon.to_text().encode(), np.uint8)
    if front_end.projection is not None:
        arrays["projection"] = front_end.projection
    for name, grammar in (("grammar", model.grammar), ("adapted_grammar", model.adapted_grammar)):
        arrays |= {} if grammar is None else _prefixed(name, grammar.to_arrays())
    arrays |= _prefixed("base", _set_arrays(model.base, None))
    for number, sets in enumerate(model.adapted.values()):
        arrays |= _prefixed(f"adapted/{number}", _set_arrays(sets, model.base))
    header = _Header(
        front_end.settings,
        front_end.mean_scope,
        tree.phones.names,
        dict(model.pauses),
        model.decoding,
        _kind(model.grammar),
        _kind(model.adapted_grammar),
        tuple(model.adapted),
        model.history,
    )
    text = msgspec.json.encode(header, enc_hook=lambda number: number.item()).decode()
    return text, {name: np.ascontiguousarray(array) for name, array in arrays.items()}


def from_arrays(text: str, arrays: Arrays) -> Model:
    header = msgspec.json.decode(text, type=_Header)
    base = _sets(_within("base", arrays), None)
    model = Model(
        front_end=FrontEnd(header.features, header.mean_scope, arrays["training_mean"], arrays.get("projection")),
        tree=Tree(PhoneSet(header.phones), **_within("tree", arrays)),
        stay=arrays["stay"],
        base=base,
        lexicon=Lexicon.from_text(arrays["lexicon"].tobytes().decode()),
        pauses=header.pauses,
        grammar=_grammar(header.grammar, _within("grammar", arrays)),
        decoding=header.decoding,
        adapted={key: _sets(_within(f"adapted/{n}", arrays), base) for n, key in enumerate(header.adapted)},
        adapted_grammar=_grammar(header.adapted_grammar, _within("adapted_grammar", arrays)),
        history=header.history,
    )
    validate(model)
    return model


def _set_arrays(sets: GaussianSets, base: GaussianSets | None) -> Arrays:
    """Of an adapted set, only what differs from the base. Of a full covariance, the upper triangle."""
    arrays = {}
    for name, gaussians, before in zip(sets._fields, sets, base or (None, None), strict=True):
        for field in ("first", "weights", "means", "covariances") if gaussians else ():
            array = getattr(gaussians, field)
            if before is None or not np.array_equal(array, getattr(before, field)):
                is_matrix = array.ndim == 3
                arrays[f"{name}/{'triangles' if is_matrix else field}"] = _triangles(array) if is_matrix else array
    return arrays


def _sets(arrays: Arrays, base: GaussianSets | None) -> GaussianSets:
    sets: list[Any] = []
    for name, before in zip(GaussianSets._fields, base or (None, None), strict=True):
        fields = _within(name, arrays)
        if "triangles" in fields:
            fields["covariances"] = _matrices(fields.pop("triangles"))
        sets.append(before.changed(**fields) if before else Gaussians(**fields) if fields or not sets else None)
    return GaussianSets(*sets)


def _triangles(matrices: np.ndarray) -> np.ndarray:
    return np.take(matrices.reshape(len(matrices), -1), np.flatnonzero(np.tri(matrices.shape[1]).T), axis=1)


def _matrices(triangles: np.ndarray) -> np.ndarray:
    size = int(np.sqrt(2 * triangles.shape[1]))
    rows, columns = np.triu_indices(size)
    place = np.empty((size, size), np.intp)
    place[rows, columns] = place[columns, rows] = np.arange(triangles.shape[1])
    return np.take(triangles, place, axis=1)


def _kind(grammar: Grammar | None) -> _GrammarKind:
    return None if grammar is None else "names" if isinstance(grammar, NameList) else "ngram"


def _grammar(kind: _GrammarKind, arrays: Arrays) -> Grammar | None:
    return None if kind is None else NameList.from_arrays(arrays) if kind == "names" else NGramModel.from_arrays(arrays)


def _prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def _within(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}
