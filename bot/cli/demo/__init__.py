"""The demo. Its accounts and posts are invented, and so are the counts in its knowledge base."""
