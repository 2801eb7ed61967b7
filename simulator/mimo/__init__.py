"""Massive MIMO: the TR 38.901 cluster channel, precoding and scheduling, slot by slot."""
