"""The transcription page."""
