"""Utterances, audio, labels, and the layouts that corpora come in."""
