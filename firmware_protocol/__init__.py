"""Bytes to messages and back, for each scanner protocol. No I/O."""
