"""Recordings as a table of features, for a study."""
