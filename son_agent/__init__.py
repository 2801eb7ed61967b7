"""The agent: it learns for its sectors and is the only writer to their radios."""
