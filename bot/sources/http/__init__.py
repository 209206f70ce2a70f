"""The HTTP client of the free sources, and its guard."""
