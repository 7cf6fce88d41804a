"""A population of lower abdomens with a belt on, from `Pelvis` settings."""
