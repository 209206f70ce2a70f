"""Train the shipped tagger. docs/model-card.md lists the steps."""
