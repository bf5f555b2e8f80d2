"""Model files: a zip of NumPy arrays and one JSON index. Opening one runs no code."""
