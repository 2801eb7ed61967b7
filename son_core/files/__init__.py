"""Readers for the files that engineers bring."""
