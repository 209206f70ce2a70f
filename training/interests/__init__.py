"""Fitting the chance that a post is about a typed interest."""
