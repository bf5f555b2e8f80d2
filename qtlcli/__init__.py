"""Find the markers behind a trait, and predict new lines as intervals."""

__version__ = "0.2.0"
