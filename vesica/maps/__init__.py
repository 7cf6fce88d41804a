"""Maps outside the monitor: their files, their pictures, and the comparison of methods."""
