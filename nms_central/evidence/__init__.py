"""Counters kept by the hour, and the one comparison behind every verdict and every gain shown."""
