"""One reader a genotype format. Each returns the file's codes as they stand; `decode` says what they mean."""
