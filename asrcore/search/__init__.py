"""Graphs, and the search through them."""
