"""Ordinary tables, as people save them: phenotypes, maps, aliases and folds."""
