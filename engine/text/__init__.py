"""Tokens with offsets, language and normalising."""
