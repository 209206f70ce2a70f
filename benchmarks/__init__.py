"""Reruns the published figures."""
