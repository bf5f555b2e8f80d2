"""From a training set to models that predict intervals, and their cross-validation."""
