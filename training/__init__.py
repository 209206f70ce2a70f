"""Trains the weights that ship in the wheel."""
