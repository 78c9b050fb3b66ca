"""Which other names the queries of a pool may really say, given how often the pool asks for each."""

from collections.abc import Sequence

from asrcore.language.names import NameList
from asrcore.recognizer.results import Result

_UNHEARD = 0.5  # queries for a name of average prior, before any is heard


class Demand:
    """c[w], the number of queries for name w: the sum of its posteriors, plus a little by its prior p0[w]."""

    def __init__(self, names: NameList, results: Sequence[Result], posterior_scale: float) -> None:
        self.names, self._in_posteriors = names, names.priors**posterior_scale
        self.counts = _UNHEARD * len(names) * names.priors
        for result in results:
            for name, posterior in self._posteriors(result).items():
                self.counts[name] += posterior

    def rivals(self, result: Result) -> dict[int, float]:
        """By name, other than the answer, its posterior under the other queries' demand:

        P'(w | u) is proportional to  P(w | u) (c[w] - P(w | u)) / p0[w]^k,  with k the posterior scale
        """
        heard = self._posteriors(result).items()
        odds = {name: own * max(self.counts[name] - own, 0.0) / self._in_posteriors[name] for name, own in heard}
        total, answer = sum(odds.values()), self.names.name_of(result.hypotheses[0].words)
        return {name: each / total for name, each in odds.items() if name != answer and each > 0}

    def _posteriors(self, result: Result) -> dict[int, float]:
        found = ((self.names.name_of(each.words), each.posterior) for each in result.hypotheses)
        return {name: posterior for name, posterior in found if name is not None}
