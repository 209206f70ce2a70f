"""Cards, reasons and pictures."""
