"""Links to a scanner, and a driver for each protocol."""
