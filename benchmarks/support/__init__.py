"""Inputs that the benchmarks generate or replay. Nothing here is run by itself."""
