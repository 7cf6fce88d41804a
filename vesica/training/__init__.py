"""Training: simulate a scene, learn its features and fit its classifier."""
