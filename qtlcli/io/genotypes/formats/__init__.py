"""One reader a genotype format. Each returns the file's codes as they stand; `io.codings` says what they mean."""
