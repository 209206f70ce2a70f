"""Tables and queries, a module per topic. Functions take a connection and never commit; times are UTC-aware."""
