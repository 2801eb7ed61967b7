"""DECCO: a policy network picks the thresholds of each massive-MIMO scheduler."""
