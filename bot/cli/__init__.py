"""The quartile command."""
