"""What the front end computes. A model carries these, so that it always hears audio the way it was trained to."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

TONE_COLUMNS = 4


class FeatureSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Times are in seconds and frequencies in Hz. docs/features.md explains each setting."""

    kind: Literal["mfcc", "plp", "fbank", "pitch", "stored"] = "mfcc"  # "stored": computed by another tool
    sample_rate: Annotated[int, Meta(ge=4000, le=192000)] = 16000
    coefficients: Annotated[int, Meta(ge=2, le=128)] = 13
    energy: Literal["c0", "log", "normalised"] = "c0"
    tone: bool = False
    frame_length: Annotated[float, Meta(ge=0.005, le=0.1)] = 0.025
    frame_shift: Annotated[float, Meta(ge=0.001, le=0.1)] = 0.01
    preemphasis: Annotated[float, Meta(ge=0, le=1)] = 0.97
    window: Literal["povey", "hamming", "hann", "rectangular"] = "povey"
    bands: Annotated[int, Meta(ge=3, le=128)] = 23
    low_frequency: Annotated[float, Meta(ge=0)] = 20.0
    high_frequency: float | None = None  # half the sample rate
    lifter: Annotated[float, Meta(ge=0, le=1000)] = 22.0
    dynamic_range: Annotated[float, Meta(ge=20, le=200)] = 90.0  # dB kept below the utterance's strongest band
    lowest_pitch: Annotated[float, Meta(ge=30)] = 60.0
    highest_pitch: Annotated[float, Meta(le=800)] = 550.0
    convention: Literal["kaldi", "python_speech_features"] = "kaldi"

    def __post_init__(self) -> None:
        if self.kind in ("mfcc", "plp") and self.coefficients > self.bands:
            raise ValueError(f"{self.coefficients} coefficients need at least as many bands, not {self.bands}")
        if not self.low_frequency + 100 <= self.top_frequency <= self.sample_rate / 2:
            raise ValueError("high_frequency must be 100 Hz or more above low_frequency, and at most sample_rate / 2")
        if not 1.5 * self.lowest_pitch <= self.highest_pitch:
            raise ValueError("highest_pitch must be at least 1.5 times lowest_pitch")

    @property
    def top_frequency(self) -> float:
        return self.sample_rate / 2 if self.high_frequency is None else self.high_frequency

    @property
    def frame_samples(self) -> int:
        return round(self.frame_length * self.sample_rate)

    @property
    def shift_samples(self) -> float:
        """Not always whole: at 11,025 Hz a rounded shift would put word times 8 seconds out after an hour."""
        return round(self.frame_shift * self.sample_rate * 1024) / 1024

    @property
    def fft_size(self) -> int:
        return 1 << (self.frame_samples - 1).bit_length()

    @property
    def spectral_columns(self) -> int:
        """How many columns come before the tone columns."""
        return {"fbank": self.bands, "pitch": 0}.get(self.kind, self.coefficients)

    @property
    def has_tone(self) -> bool:
        return self.tone or self.kind == "pitch"

    @property
    def columns(self) -> int:
        return self.spectral_columns + TONE_COLUMNS * self.has_tone

    def frame_count(self, sample_count: int) -> int:
        """Only whole frames count, except that python_speech_features pads a last one with zeros."""
        spare = sample_count - self.frame_samples
        if spare < 0:
            return 0
        padding = self.shift_samples - 1 if self.convention == "python_speech_features" else 0
        return 1 + int((spare + padding) // self.shift_samples)
