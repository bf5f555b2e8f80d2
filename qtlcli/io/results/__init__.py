"""Results folders and single files, which appear whole or not at all."""
