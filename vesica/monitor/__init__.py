"""The bedside logic. It takes values with their times and returns values: no clock, port or socket."""
