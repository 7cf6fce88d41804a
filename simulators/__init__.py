"""Bodies, phantoms and virtual scanners."""
