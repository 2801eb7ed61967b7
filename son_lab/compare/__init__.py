"""Several methods on the same users, with confidence intervals and a report."""
