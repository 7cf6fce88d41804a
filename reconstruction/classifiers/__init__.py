"""One small classifier for each element of a map, all fitted and evaluated at once."""
