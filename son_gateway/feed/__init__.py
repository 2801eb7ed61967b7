"""Counters and reports that arrive as files, turned into windows."""
