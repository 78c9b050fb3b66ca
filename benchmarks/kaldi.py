"""Kaldi's side. The peer's scripts train each system once; the other jobs are Kaldi's programs, called directly."""

import os
import re
import subprocess
from functools import reduce
from operator import add
from pathlib import Path

from bench import ENVIRONMENT, Bench, Cost, error_rate, locked

_STAGES = ("mono", "tri1", "tri2", "tri3")
_AN4_SIZES = "--tri1 400,3200 --tri2 400,3200 --tri3 400,3200 --decode tri1,tri3"
_MINI_LIBRISPEECH = "--mono-utts 500 --boost-silence 1.25 --decode tri3"
_FEATURES = {
    "mfcc": "compute-mfcc-feats --dither=0 --use-energy=false",
    "plp": "compute-plp-feats --dither=0 --use-energy=false",
    "pitch": "compute-and-process-kaldi-pitch-feats",
}


def _shell(bench: Bench, name: str, script: str) -> Cost:
    environment = {"PATH": f"{os.environ['KALDI_BIN']}:{os.environ['PATH']}", "LC_ALL": "C"}
    return bench.measure(f"kaldi/{name}", "bash", "-e", "-o", "pipefail", "-c", script, environment=environment)


def features(bench: Bench, split: str, kind: str = "mfcc", take: str = "") -> Cost:
    """Without dither, which is Kaldi's fastest. This stands in for the recipes' own feature steps in every total."""
    data = bench.wav(split)
    audio = f"scp:{data}/wav.scp"
    if (data / "segments").exists():
        audio = f"'ark:extract-segments {audio} {data}/segments ark:- |'"
    return _shell(bench, f"{kind}-{split.replace('/', '-')}{take}", f"{_FEATURES[kind]} {audio} ark:features.ark")


class Recipe:
    """A work folder of kaldi_run.sh, whose `done` folder has the cost of each step."""

    def __init__(self, bench: Bench, corpus: str, lexicon: Path, lm: Path) -> None:
        self.bench, self.corpus, self.folder = bench, corpus, bench.work / "kaldi" / corpus
        self._lexicon, self._lm = lexicon, lm
        self._run(["test"] if corpus == "an4" else ["dev", "test"])

    def _run(self, tests: list[str], *options: str) -> None:
        if self.corpus == "an4":
            options += tuple(_AN4_SIZES.split())
        else:
            options += (*_MINI_LIBRISPEECH.split(), "--lmwt", "11 12 13 14 15 16 17 18", "--wip", "0.0 0.5")
        train, *sets = (str(self.bench.wav(f"{self.corpus}/{split}")) for split in ["train", *tests])
        arguments = [*options, train, ",".join(sets), self._lexicon, self._lm, self.folder]
        with locked(self.folder), Path(f"{self.folder}.log").open("a") as log:
            subprocess.run([self.bench.peer / "kaldi_run.sh", *arguments], env=ENVIRONMENT, stdout=log, check=True)

    def _step(self, stage: str, suffix: str = "") -> Cost:
        [record] = (self.folder / "done").glob(f"exp.{(self.folder / 'exp' / stage).resolve().name}{suffix}")
        return Cost.read(record)

    def size(self, stage: str) -> tuple[int, int]:
        """Tied states and Gaussians."""
        name = f"size-{self.corpus}-{stage}"
        _shell(self.bench, name, f"gmm-info {self.folder}/exp/{stage}/final.mdl")
        counts = dict(re.findall(r"(pdfs|gaussians) (\d+)", (self.bench.work / "kaldi" / name / "output").read_text()))
        return int(counts["pdfs"]), int(counts["gaussians"])

    def training(self, last: str) -> Cost:
        """From audio to the model of that stage."""
        earlier = [self._step(stage, suffix) for stage in _STAGES[: _STAGES.index(last)] for suffix in ("", "_ali")]
        first = features(self.bench, f"{self.corpus}/train") + Cost.read(self.folder / "done" / "lang")
        return reduce(add, earlier, first + self._step(last))

    def graph(self) -> Cost:
        [grammar] = (self.folder / "done").glob("G_*")
        return Cost.read(grammar) + self._step("tri3", ".graph_*")

    def errors(self, stage: str, split: str, search: str = "13_10_6_7000") -> dict[str, float]:
        """WER by LM weight and insertion penalty, such as "12_0.0"."""
        paths = sorted((self.folder / "exp" / stage).glob(f"decode_*_t_{split}_b{search}_*[0-9]/wer_*"))
        return {path.name.removeprefix("wer_"): float(path.read_text().split()[1]) for path in paths}

    def test_error(self, stage: str) -> float:
        """At the weights that are best on dev or, for AN4, which has no dev, at untuned ones."""
        dev = self.errors(stage, "dev")
        return self.errors(stage, "test")[min(dev, key=dev.__getitem__) if dev else "12_0.0"]

    def decoding(self, beam: int, active: int) -> Cost:
        """Two passes over dev with lattices, at its best weights. The graph is not counted."""
        first, search = beam - 3, f"{beam}_{beam - 3}_6_{active}"
        self._run(["dev"], "--beam", str(beam), "--first-beam", str(first), "--max-active", str(active))
        cost = features(self.bench, f"{self.corpus}/dev") + self._step("tri3", f".decode_*_t_dev_b{search}_*[0-9]")
        return cost.scoring(min(self.errors("tri3", "dev", search).values()))

    def alignment(self, split: str) -> Cost:
        """With the LDA+MLLT model, from audio and transcripts."""
        words = f"{self.folder}/utils/sym2int.pl --map-oov $(cat $lang/oov.int) -f 2- $lang/words.txt $data/text"
        script = f"""{self._variables(split)}
            compile-train-graphs --read-disambig-syms=$lang/phones/disambig.int $exp/tree $model $lang/L.fst \\
                "ark:{words} |" ark:- |
            gmm-align-compiled --transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 \\
                --retry-beam=40 $model ark:- "$frames" ark:alignments"""
        return features(self.bench, f"{self.corpus}/{split}") + _shell(self.bench, f"align-{split}", script)

    def adaptation(self, split: str) -> Cost:
        """Tree MLLR and MAP of the means, both from that one alignment."""
        script = f"""{self._variables(split)}
            ali-to-post ark:../align-{split}/alignments ark:posteriors
            echo all $(cut -d' ' -f1 $data/feats.scp) > speakers
            gmm-make-regtree --sil-phones=$(cat $lang/phones/silence.csl) --state-occs=$exp/final.occs \\
                --max-leaves=32 $model regtree
            gmm-est-regtree-mllr --spk2utt=ark:speakers $model "$frames" ark:posteriors regtree ark:mllr
            gmm-acc-stats $model "$frames" ark:posteriors - | gmm-est-map --update-flags=m $model - map.mdl"""
        return self.alignment(split) + _shell(self.bench, f"adapt-{split}", script)

    def _variables(self, split: str) -> str:
        data = self.folder / "data" / (split if split == "train" else f"t_{split}")
        return f"""exp={self.folder}/exp/tri2 data={data} lang={self.folder}/data/lang
            model=$exp/final.mdl
            frames="ark,s,cs:apply-cmvn --utt2spk=ark:$data/utt2spk scp:$data/cmvn.scp scp:$data/feats.scp ark:- |"
            frames+=" splice-feats $(cat $exp/splice_opts) ark:- ark:- | transform-feats $exp/final.mat ark:- ark:- |"
        """


def voice_search_system(bench: Bench) -> Path:
    """Triphones with pitch, Kaldi's more accurate system here.

    The script decodes its "test" at one wide beam, so that gets ten queries, and the real test set is its "pool".
    """
    source, peer = bench.corpora / "voice-search-zh", bench.peer / "kaldi_voice_search.sh"
    train, test = bench.wav("voice-search-zh/train"), bench.wav("voice-search-zh/test")
    script = f"""mkdir -p wav/train wav/pool wav/test; cp {source}/lexicon.txt {source}/names.txt .
        find {train}/ -maxdepth 1 -type f -exec cp {{}} wav/train ';'
        find {test}/ -maxdepth 1 -type f -exec cp {{}} wav/pool ';' -exec cp {{}} wav/test ';'
        sed -i '11,$d' wav/test/segments wav/test/text wav/test/utt2spk
        {peer} features $KALDI_BIN $KALDI_S5 .
        {peer} train $KALDI_BIN $KALDI_S5 . pitch"""
    _shell(bench, "voice-search", script)
    return bench.work / "kaldi" / "voice-search"


def voice_search(bench: Bench, nbest: int, beam: int, active: int) -> Cost:
    """From audio to hypotheses for the test set. The graph is not counted."""
    system, name = voice_search_system(bench), f"voice-search-{nbest}best-{beam}"
    data, scale = system / "pitch" / "pool", "--acoustic-scale=0.083333"
    centred = f"apply-cmvn --utt2spk=ark:{data}/utt2spk scp:{data}/cmvn.scp scp:{data}/feats.scp ark:-"
    search = f"""{scale} --beam={beam} --max-active={active} --allow-partial=true {system}/pitch/tri/final.mdl \\
        {system}/pitch/tri/graph/HCLG.fst 'ark,s,cs:{centred} | add-deltas ark:- ark:- |'"""
    decode = f"gmm-decode-faster {search} ark,t:$out/words"
    if nbest > 1:
        decode = f"""gmm-latgen-faster --lattice-beam=6 {search} ark:- |
            lattice-to-nbest --n={nbest} {scale} ark:- ark:- | nbest-to-linear ark:- ark:/dev/null ark,t:$out/all
            sed -n 's/-1 / /p' $out/all > $out/words"""
    script = f"out=$PWD; cd {system}\n{decode}\nutils/int2sym.pl -f 2- lang/words.txt $out/words > $out/text"
    test = "voice-search-zh/test"
    cost = features(bench, test) + features(bench, test, "pitch") + _shell(bench, name, script)
    return cost.scoring(error_rate(bench.wav(test), bench.work / "kaldi" / name / "text"))
