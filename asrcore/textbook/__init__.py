"""The algorithms as a textbook writes them: slow, plain and short. The lessons teach these, and the tests check the
kernels against them. Nothing else in the package imports them.
"""
