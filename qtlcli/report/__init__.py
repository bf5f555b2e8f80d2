"""Tables, figures and HTML, made from result records alone."""
