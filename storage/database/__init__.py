"""Connections, column types, locks and backups."""
