"""What was read from the sources: posts, accounts, annotations and cursors."""
