"""X's API v2, through tweepy, with every request paid for from a daily budget."""
