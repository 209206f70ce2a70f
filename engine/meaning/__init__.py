"""What a text is about, as a vector."""
