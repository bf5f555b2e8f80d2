"""From plots to line values."""
