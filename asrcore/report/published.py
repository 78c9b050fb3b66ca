"""The two papers' own results, in %, which the reports print beside ours. They come from other corpora."""

# Wu, He and Lv, "An Active Learning Approach to Task Adaptation": accuracy, by method and number of labels.
VOICE_SEARCH = {
    ("unadapted", None): 69.9,
    ("confident only", None): 73.4,
    ("supervised", None): 79.8,
    ("random", "500"): 75.63,
    ("random", "1000"): 77.32,
    ("random", "2000"): 79.23,
    ("lowest confidence", "500"): 75.8,
    ("lowest confidence", "1000"): 77.7,
    ("lowest confidence", "2000"): 78.9,
    ("two-stage KL", "500"): 79.0,
    ("two-stage KL", "1000"): 79.6,
    ("two-stage KL", "2000"): 80.4,
}

# Wu, Ng, Saz Torralba and Hain, "Analysing Acoustic Model Changes for Active Learning in Automatic Speech Recognition":
# word error rate, by reader.
READERS = ("m1", "m2", "m3", "f4", "f5", "f6")
AUDIOBOOK_BOUNDS = {  # the last figure is the average, as printed
    "unadapted": (30.4, 57.7, 28.6, 82.8, 82.3, 46.1, 52.9),
    "machine labels": (19.2, 33.7, 14.6, 45.2, 61.4, 28.6, 33.7),
    "true labels": (16.5, 16.0, 11.2, 16.4, 21.1, 13.7, 15.8),
}
AUDIOBOOK_SELECTION = {
    "random (10%)": (19.3, 31.6, 14.1, 44.5, 51.5, 26.5),
    "GSD (10%)": (18.7, 30.4, 13.7, 34.3, 49.4, 25.9),
    "random (20%)": (18.9, 29.1, 13.5, 34.5, 48.7, 23.8),
    "GSD (20%)": (18.4, 27.4, 13.2, 29.0, 42.5, 23.4),
}
