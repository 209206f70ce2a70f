"""Everything that touches the outside: sources, channels, jobs and the command line."""
