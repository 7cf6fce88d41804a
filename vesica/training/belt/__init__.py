"""Training for a scene with a person in it: bodies, their days, the network, and the map."""
