"""What `simulate`, `run` and `demo` are made of. A Study holds Trials, and a Trial files an Experiment's systems."""
