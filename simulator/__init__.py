"""A downlink radio network, played round by round behind the `RadioAdapter` boundary."""
