"""The generators of the packaged opening book, ladder, ratings and optimal weights."""
