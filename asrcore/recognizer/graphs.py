"""Decoding graphs, compiled once and then mapped from the cache. They do not depend on the Gaussians."""

import logging

from asrcore.cache import Arrays, cached_arrays, code_digest, fingerprint, is_storing
from asrcore.errors import UserError
from asrcore.language.ngram import NGramModel
from asrcore.language.stored import pack_strings, stored_strings
from asrcore.recognizer.model import Grammar, Model
from asrcore.search.compile import compile_graph
from asrcore.search.graph import ARC, NODE, Graph

log = logging.getLogger(__name__)

_WORTH_A_MESSAGE = 100_000  # arcs of the word graph


def check_words(model: Model, grammar: Grammar) -> None:
    if isinstance(grammar, NGramModel) and not any(word in model.lexicon for word in grammar.vocabulary):
        raise UserError("the lexicon has none of the language model's words", "Give one that does with --lexicon.")


def decoding_graph(model: Model, grammar: Grammar) -> Graph:
    def make() -> Arrays:
        words = grammar.word_graph(model.lexicon)
        if len(words.word) > _WORTH_A_MESSAGE:
            kept = " It is kept for next time." if is_storing("graph") else ""
            log.info("Compiling the graph for %s words.%s", f"{len(words.words):,}", kept)
        graph = compile_graph(words, model.lexicon, model.tree, model.pauses)
        return {"nodes": graph.nodes, "arcs": graph.arcs, "starts": graph.starts, "words": pack_strings(graph.words)}

    key = fingerprint(
        grammar.fingerprint, model.lexicon.fingerprint, model.tree.fingerprint, sorted(model.pauses.items())
    )
    code = code_digest(compile_graph.__module__, type(grammar).__module__)
    arrays = cached_arrays("graph", key + code, make)
    # A file forgets that a record is aligned, and numba would compile the search again for the other type.
    return Graph(
        arrays["nodes"].view(NODE), arrays["arcs"].view(ARC), arrays["starts"], stored_strings(arrays, "words")
    )
