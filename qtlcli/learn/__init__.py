"""From a training set to a model that predicts intervals."""
