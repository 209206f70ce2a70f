"""The memory-mapped knowledge base: building it and looking things up."""
