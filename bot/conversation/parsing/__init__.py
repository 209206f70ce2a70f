"""What people type and upload, as values."""
