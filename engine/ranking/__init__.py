"""Scores, reasons, digest selection and quality measures."""
