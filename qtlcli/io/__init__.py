"""Files in, files out. Nothing else in the package opens a user's file."""
