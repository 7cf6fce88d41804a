"""Studies on a clinic's own people: agreement, features and classifiers. The daemon never loads this."""
