"""Speed, scale and accuracy. docs/figures.md holds the current results."""
