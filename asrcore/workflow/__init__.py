"""The public verbs, and the loop of selecting, labelling and adapting."""
