"""Where work runs, how much memory it may take, and how it resumes."""
