# %% [markdown]
# # 1. Features
#
# A waveform is a poor thing to model: the same vowel, said twice, shares hardly a sample. What stays the same is the
# outline of its spectrum, which the shape of the mouth decides. MFCC describe that outline in 13 numbers, a hundred
# times a second.

# %%
import numpy as np

from asrcore import FeatureSettings
from asrcore.corpus.audio import read_audio
from asrcore.features.extract import static_features
from asrcore.report.style import new_figure
from asrcore.textbook import features as plain
from asrcore.textbook.classroom import agree, demo_corpus, show

utterance = demo_corpus("train")[0]
samples = read_audio(utterance, 16000)
print(utterance.text)

# %% [markdown]
# ## Frames
#
# Over 25 ms the mouth hardly moves, so we cut a frame of that length every 10 ms. Pre-emphasis,
# $y_n = x_n - 0.97 x_{n-1}$, lifts the weak high frequencies. A window fades both ends, since a sudden edge would
# spread energy over the whole spectrum.

# %%
show(plain.cut_frames)
power = abs(np.fft.rfft(plain.cut_frames(samples, 400, 160), 512)) ** 2

# %% [markdown]
# ## Bands
#
# The ear resolves low frequencies finely and high ones coarsely, about as $\mathrm{mel}(f) = 1127 \ln(1 + f / 700)$
# does. Triangles $H_b$, evenly spaced in mel, pool the power $P$ into bands: $E_b = \sum_f H_b(f) P(f)$.

# %%
show(plain.mel_filters)
hertz = np.fft.rfftfreq(512, 1 / 16000)
filters = plain.mel_filters(hertz, 23)
log_bands = np.log(power @ filters)

figure = new_figure(height=1.8)
figure.add_subplot(xlabel="Hz", ylabel="weight").plot(hertz, filters)
figure

# %% [markdown]
# ## Cepstra
#
# Speech is a source $S$ (the vocal folds) through a filter $M$ (the mouth) and a channel $C$ (room and microphone).
# Their spectra multiply, so their logarithms add: $\log P = \log S + \log M + \log C$. Along frequency, $\log S$
# ripples fast and $\log M$ varies slowly. The first terms of a cosine transform,
#
# $$c_k \propto \sum_{b=0}^{B-1} \log E_b \, \cos \frac{\pi k (b + 1/2)}{B},$$
#
# keep the slow part. They are also far less correlated than the bands, which suits diagonal Gaussians. The higher
# terms are small, so by custom a *lifter* scales them up.

# %%
show(plain.cepstra, plain.mfcc)
cepstra = plain.mfcc(samples)

# %% [markdown]
# The library gives the same numbers, once we remove the floor that it puts under the very weakest bands.

# %%
library = static_features(samples, FeatureSettings(dynamic_range=200))
agree(library, cepstra, within=0.01)

# %%
figure = new_figure(height=6)
stages = [
    ("log power", np.log(power), "kHz", (0, 8)),
    ("log bands", log_bands, "band", (0.5, 23.5)),
    ("cepstra, without c0", cepstra[:, 1:], "k", (0.5, 12.5)),
]
for axes, (title, values, unit, span) in zip(figure.subplots(3, sharex=True), stages, strict=True):
    extent = (0, len(values) / 100, *span)
    axes.imshow(values.T, origin="lower", aspect="auto", extent=extent, cmap="magma_r", vmin=np.quantile(values, 0.02))
    axes.set(title=title, ylabel=unit)
axes.set_xlabel("seconds")
figure

# %% [markdown]
# ## The channel
#
# $\log C$ is the same in every frame, so it adds one vector to all the cepstra, and subtracting their mean removes it.
# Here the channel is a filter that dulls the sound.

# %%
dulled = plain.mfcc(np.convolve(samples, [0.6, 0.3, 0.1], "same"))
print(f"mean difference: {abs(dulled - cepstra).mean():.2f}")
print(f"with the means subtracted: {abs(dulled - dulled.mean(0) - cepstra + cepstra.mean(0)).mean():.2f}")

# %% [markdown]
# ## Exercise
#
# Add white noise to `samples` in place of the filter. Does subtracting the mean still undo it? Which frames change
# most, and which step of the derivation fails?
