"""The `son` command: arguments in, output out."""
