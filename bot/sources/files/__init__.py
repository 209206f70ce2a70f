"""Post files."""
