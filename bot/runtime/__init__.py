"""Keeps the bot running: polling, answering, sending, scheduling and monitoring."""
