"""The model, its file, and decoding and aligning with it."""
