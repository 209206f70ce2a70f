"""Decides which accounts to read and when, reads each once for all subscribers, and keeps track of failures."""
