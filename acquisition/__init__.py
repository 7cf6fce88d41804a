"""Frames: their assembly, reconnection, recordings and other files."""
