"""Make the synthetic demo corpus beside this script. Needs the program espeak-ng."""

import io
import itertools
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import signal

HERE = Path(__file__).parent
RATE = 16000
OPUS_COMPRESSION = 0.97  # about 13 kbit/s
NAMES, TRAINING_SENTENCES, POOL_QUERIES, TEST_QUERIES = 200, 234, 600, 400

# espeak-ng's variants of its American voice. No voice is in two splits.
VOICES = {
    "train": "m1 m2 m3 m4 m6 m7 f1 f2 f4 Andy Denis Gene Lee Michael Annie adam john linda",
    "pool": "m5 m8 f3 Andrea Mario Hugo aunty belinda david edward max paul",
    "test": "f5 Mike Diogo Gene2 steph benjamin quincy travis",
}

# Towns rhyme with each other and share their beginnings, so that many are easy to confuse.
TOWN_BEGINNINGS = "ash brad brent clay clif dal hal mil nor pen red stan wal wil win"
TOWN_ENDINGS = "ton don ford field wood by"
PLACES = "park,station,market,bridge,bakery,library,garage,hotel,pharmacy,high school,book shop,golf club"
BUSINESSES = (
    "pizza palace,pizza place,blue moon cafe,new moon cafe,golden dragon,golden wagon,city zoo,city hall,town hall,"
    "the red lion,the red line,royal oak,the old mill,the old well,fish and chips,airport,post office,taxi,"
    "union square,north beach,south beach,museum of art,joy of toys,burger barn"
)

PEOPLE = (
    "the teacher,my brother,a young doctor,her father,the children,our neighbor,a tall woman,the judge,his uncle,"
    "the boy,that girl,a thief,the king,your cousin,the farmer,a sailor,the nurse,she,they,we,nobody,the mayor"
)
ACTIONS = (
    "found,painted,bought,carried,dropped,washed,measured,borrowed,sold,watched,chose,hid,built,pushed,enjoyed,"
    "showed,needed,forgot,moved,took,filled,opened,counted,held,brought,wanted,cleaned,pulled,lifted,used"
)
QUALITIES = (
    "a small,a yellow,a heavy,a cheap,a round,a good,a strange,a thin,a bright,a dirty,a huge,a wooden,a soft,a plain,"
    "a wild,a fresh,a shiny,a narrow,a dull,a black,a silver,a noisy,a usual,a lovely,one,another,every,this"
)
THINGS = (
    "basket,window,bottle,chair,jacket,carpet,engine,ladder,coin,pillow,camera,wheel,table,shirt,button,kitten,hammer,"
    "garden,pencil,towel,lamp,horse,key,cushion,van,mirror,orange,shield,board,sandwich,drum,baby,spoon,clock,zebra"
)
ENDINGS = (
    "today,last night,in the rain,on monday,by the river,at noon,for fun,after lunch,in winter,near the church,again,"
    "before dawn,with pleasure,down the road,in london,at half past five,on thursday,out of doors,in april,all day"
)

# espeak-ng's phonemes, from the IPA into the letters of ARPAbet.
PHONES = {
    "ɑ": "AA", "æ": "AE", "ʌ": "AH", "ə": "AX", "ɐ": "AX", "ɔ": "AO", "o": "AO", "aʊ": "AW", "aɪ": "AY", "ɛ": "EH",
    "ɜ": "ER", "ɚ": "ER", "eɪ": "EY", "ɪ": "IH", "ᵻ": "IH", "i": "IY", "oʊ": "OW", "ɔɪ": "OY", "ʊ": "UH", "u": "UW",
    "b": "B", "tʃ": "CH", "d": "D", "ð": "DH", "ɾ": "DX", "f": "F", "ɡ": "G", "h": "HH", "dʒ": "JH", "k": "K",
    "l": "L", "m": "M", "n": "N", "ŋ": "NG", "p": "P", "ɹ": "R", "s": "S", "ʃ": "SH", "t": "T", "ʔ": "T", "θ": "TH",
    "v": "V", "w": "W", "j": "Y", "z": "Z", "ʒ": "ZH",
}  # fmt: skip
WEAK_FORMS = ["a AX", "the DH IH", "of AX V"]  # said in a phrase, but not alone


def espeak(text: str, *options: str) -> bytes:
    return subprocess.run(["espeak-ng", *options, text], check=True, capture_output=True).stdout


def pronounce(word: str) -> str:
    phonemes = re.sub("[ˈˌːʲ\u0329]", "", espeak(word, "-q", "--ipa", "-v", "en-us").decode().strip())
    return " ".join(PHONES[symbol] for symbol in re.findall("aʊ|aɪ|eɪ|oʊ|ɔɪ|tʃ|dʒ|.", phonemes))


def make_names(random: np.random.Generator) -> list[str]:
    """The names, most popular first. No two sound the same."""
    towns = map("".join, itertools.product(TOWN_BEGINNINGS.split(), TOWN_ENDINGS.split()))
    distinct_towns = list({pronounce(town): town for town in towns}.values())
    names = distinct_towns + BUSINESSES.split(",")
    in_towns = [f"{town} {place}" for town in distinct_towns for place in PLACES.split(",")[:4]]
    in_towns += [f"{town} {place}" for town in distinct_towns[::8] for place in PLACES.split(",")[4:]]
    names += random.choice(in_towns, NAMES - len(names), replace=False).tolist()
    return random.permutation(names).tolist()


def make_sentence(random: np.random.Generator) -> str:
    return " ".join(random.choice(part.split(",")) for part in (PEOPLE, ACTIONS, QUALITIES, THINGS, ENDINGS))


def make_queries(names: Sequence[str], count: int, random: np.random.Generator) -> list[str]:
    """Popularity follows Zipf's law, flattened at the top so that no one name decides the accuracy."""
    popularity = 1 / (np.arange(len(names)) + 5)
    return random.choice(names, count, p=popularity / popularity.sum()).tolist()


def speak(text: str, voice: str, random: np.random.Generator) -> np.ndarray:
    """The text at a random speed, pitch and loudness, between short silences."""
    speed, pitch = str(random.integers(150, 205)), str(random.integers(30, 70))
    samples, rate = soundfile.read(
        io.BytesIO(espeak(text, "--stdout", "-v", f"en-us+{voice}", "-s", speed, "-p", pitch))
    )
    sounding = np.flatnonzero(np.abs(samples) > 0.01 * np.abs(samples).max())
    speech = soxr.resample(samples[sounding[0] : sounding[-1]], rate, RATE)
    before, after = random.integers(0.10 * RATE, 0.20 * RATE, 2)
    padded = np.pad(speech / speech.std() * random.uniform(0.7, 1.0), (before, after))
    return np.pad(padded, (0, -len(padded) % (RATE // 100)))  # so that two decimals give its times exactly


def studio(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return with_noise(samples, random.uniform(22, 35), random)


def handset(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A small room, the telephone band and much more noise."""
    time = np.arange(RATE // 8) / RATE
    room = 0.03 * random.standard_normal(len(time)) * np.exp(-time / 0.025)
    room[0] = 1.0
    telephone = signal.butter(4, (300, 3400), "bandpass", fs=RATE, output="sos")
    heard = signal.sosfilt(telephone, signal.oaconvolve(samples, room)[: len(samples)])
    return with_noise(heard, random.uniform(11, 14), random)


def with_noise(samples: np.ndarray, decibels_below: float, random: np.random.Generator) -> np.ndarray:
    noise = signal.lfilter([1], [1, -0.8], random.standard_normal(len(samples)))
    return samples + noise * samples.std() / noise.std() * 10 ** (-decibels_below / 20)


def write_split(split: str, texts: Sequence[str], random: np.random.Generator) -> None:
    """A Kaldi data directory with one recording for each voice."""
    folder, voices = HERE / split, VOICES[split].split()
    folder.mkdir(exist_ok=True)
    tables: dict[str, list[str]] = {"wav.scp": [], "segments": [], "text": [], "utt2spk": []}
    for index, voice in enumerate(voices):
        speaker, own_texts = f"{split}{index + 1:02}", texts[index :: len(voices)]
        pieces = [speak(text, voice, random) for text in own_texts]
        recording = (studio if split == "train" else handset)(np.concatenate(pieces), random)
        write_opus(folder / f"{speaker}.opus", recording)
        tables["wav.scp"].append(f"{speaker} {speaker}.opus")
        times = np.cumsum([0, *map(len, pieces)]) / RATE
        for number, text in enumerate(own_texts):
            id = f"{speaker}_{number + 1:02}"
            tables["segments"].append(f"{id} {speaker} {times[number]:.2f} {times[number + 1]:.2f}")
            tables["text"].append(f"{id} {text}")
            tables["utt2spk"].append(f"{id} {speaker}")
    for name, lines in tables.items():
        write_sorted(folder / name, lines)


def write_opus(path: Path, samples: np.ndarray) -> None:
    scaled = 0.7 * samples / np.abs(samples).max()
    soundfile.write(path, scaled, RATE, format="OGG", subtype="OPUS", compression_level=OPUS_COMPRESSION)


def write_sorted(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in sorted(lines)), encoding="utf-8")


def main() -> None:
    random = np.random.default_rng(0)
    names = make_names(random)
    sentences = [make_sentence(random) for _ in range(TRAINING_SENTENCES)]
    pool, test = make_queries(names, POOL_QUERIES, random), make_queries(names, TEST_QUERIES, random)
    words = {word for text in names + sentences for word in text.split()}
    write_sorted(HERE / "names.txt", names)
    write_sorted(HERE / "lexicon.txt", [f"{word} {pronounce(word)}" for word in words] + WEAK_FORMS)
    for split, texts in (("train", sentences), ("pool", pool), ("test", test)):
        write_split(split, texts, random)


if __name__ == "__main__":
    main()
