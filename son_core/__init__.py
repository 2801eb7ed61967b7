"""The vocabulary, KPIs, radio formulas and file readers that every service shares."""
