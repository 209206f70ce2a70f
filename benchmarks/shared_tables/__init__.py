"""Merges the development data, samples of many years and shapes, into the tables that `knowledge import` reads."""
