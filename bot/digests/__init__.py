"""Joins stored posts and profiles to the ranking engine."""
