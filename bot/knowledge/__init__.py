"""Getting Wikipedia's dumps and keeping the knowledge base current."""
