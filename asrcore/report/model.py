"""The page that `asrcore info --out` writes."""

import numpy as np

from asrcore.files import PathLike
from asrcore.recognizer.description import describe, tying_trees
from asrcore.recognizer.model import Model
from asrcore.report import model_plots as plots
from asrcore.report.page import write_page
from asrcore.report.style import svg

_MOST_SPEAKERS = 8
_ROWS = 24  # about the size of the tree that is drawn


def write_model_page(path: PathLike, title: str, model: Model) -> None:
    base, phones = model.unadapted(), plots.state_phones(model)
    trees = {phone: tying_trees(model.tree, phone) for phone in np.unique(phones).tolist()}
    spoken = set(phones[model.tree.is_speech])
    sizes = {(phone, index): len(list(tree.lines())) for phone in trees for index, tree in enumerate(trees[phone])}
    phone, index = min(sizes, key=lambda key: (sizes[key] == 1, key[0] not in spoken, abs(sizes[key] - _ROWS)))
    own = np.flatnonzero(phones == phone)
    state = own[np.diff(model.base.plain.first)[own].argmax()]
    speakers = list(model.adapted)[:_MOST_SPEAKERS]
    write_page(
        path,
        "model.html",
        title=title,
        facts=describe(model).facts,
        training=svg(plots.plot_training(model)),
        phone=phone,
        index=index,
        tree=svg(plots.plot_tree(model, phone, index)),
        trees=trees,
        state=svg(plots.plot_state(base, state, model, speakers[0]) if speakers else plots.plot_state(base, state)),
        regression_tree=svg(plots.plot_regression_tree(base)),
        changes={each: svg(plots.plot_gsd(base, plots.state_changes(base, model, each))) for each in speakers},
    )
