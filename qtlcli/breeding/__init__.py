"""From predictions to decisions: which lines to keep, and which to cross."""
