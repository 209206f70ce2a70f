"""Which posts are about the interests that a reader typed."""
