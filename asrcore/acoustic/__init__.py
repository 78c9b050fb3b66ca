"""The acoustic model: tying tree, Gaussians and their likelihoods."""
