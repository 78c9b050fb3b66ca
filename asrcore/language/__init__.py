"""Lexicons, n-gram models and name lists."""
