import soundfile

from asrcore.corpus.read import read_corpus
from asrcore.language.lexicon import read_lexicon
from asrcore.resources import DATA

DEMO = DATA / "demo"


def test_the_demo_corpus_is_small():
    assert sum(path.stat().st_size for path in DEMO.rglob("*") if path.is_file()) < 4_000_000


def test_queries_are_names_whose_phones_are_all_heard_in_training():
    lexicon, names = read_lexicon(DEMO / "lexicon.txt"), (DEMO / "names.txt").read_text().splitlines()

    def phones(texts):
        return {phone for text in texts for word in text.split() for phone in lexicon.entries[word][0].phones}

    assert phones(names) <= phones(read_corpus(DEMO / "train").transcripts().values())
    assert {query.text for query in read_corpus([DEMO / "pool", DEMO / "test"])} <= set(names)


def test_segments_cover_their_recordings():
    ends = {utterance.audio: utterance.end for utterance in read_corpus([DEMO / s for s in ("train", "pool", "test")])}
    assert all(abs(soundfile.info(audio).duration - end) < 0.005 for audio, end in ends.items())
