import pytest
import soundfile

import asrcore
from asrcore.corpus.audio import read_audio


@pytest.fixture(scope="session")
def write_readers():
    """Write a corpus in LibriSpeech's layout."""

    def write(corpus, folder):
        for each in corpus:
            id, chapter = each.id.replace("_", "-1-"), folder / each.speaker / "1"
            chapter.mkdir(parents=True, exist_ok=True)
            soundfile.write(chapter / f"{id}.flac", read_audio(each, 16000), 16000)
            with (chapter / f"{each.speaker}-1.trans.txt").open("a") as transcripts:
                print(id, each.text.upper(), file=transcripts)

    return write


@pytest.fixture(scope="session")
def few(demo):
    """The first utterances of the first speakers in a split of the demo corpus."""

    def take(split, speakers, utterances):
        corpus = asrcore.read_corpus(demo / split)
        return asrcore.Corpus(u for u in corpus if int(u.speaker[-2:]) <= speakers and int(u.id[-2:]) <= utterances)

    return take


@pytest.fixture(scope="session")
def plain_model_file(plain_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "plain.model"
    asrcore.save_model(plain_model, path)
    return str(path)
