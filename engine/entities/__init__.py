"""Finding, typing, linking and clustering named entities."""
