"""From a pool of speech to the few utterances worth transcribing."""
