"""A bladder monitor for a 16-electrode EIT belt."""
