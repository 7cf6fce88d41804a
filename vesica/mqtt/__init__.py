"""A bed's connection to its broker, the embedded broker, and what integrators are given."""
