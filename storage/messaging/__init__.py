"""The inbox, the outbox, requests and alerts."""
