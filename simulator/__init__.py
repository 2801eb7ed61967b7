"""A simulated radio network, served like a real one."""
