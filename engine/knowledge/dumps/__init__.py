"""Wikimedia's dump files to staged tables."""
