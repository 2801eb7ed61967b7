"""Experiments in one process: runs, training, comparisons and reports."""
