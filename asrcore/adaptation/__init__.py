"""From a model and labelled speech to a better model."""
