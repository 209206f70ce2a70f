"""Subscribers, and what they said, rated and were sent."""
