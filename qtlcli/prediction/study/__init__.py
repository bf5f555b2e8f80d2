"""The first study: FCBF, and linear learners on the markers that it keeps."""
