"""Training for scenes with no person in them."""
