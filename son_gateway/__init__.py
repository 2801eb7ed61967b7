"""Adapters that put a real network behind the Radio service."""
