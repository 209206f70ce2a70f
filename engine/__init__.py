"""Values in, values out: no network, database or clock."""
