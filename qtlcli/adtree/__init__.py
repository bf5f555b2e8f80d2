"""Alternating decision trees, and the protocol that turns them into a score."""
