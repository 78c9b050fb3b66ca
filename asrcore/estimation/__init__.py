"""Statistics, and the equations that turn them into parameters."""
