"""Folds, held-out predictions and their scores."""
