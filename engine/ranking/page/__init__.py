"""From scores and chances to a page of cards."""
