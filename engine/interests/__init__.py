"""Friend ranks and the interest graph."""
