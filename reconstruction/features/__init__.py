"""What a tank's classifiers read: the voltages themselves, or a field that a network learned."""
