"""Tilt and power over NETCONF."""
