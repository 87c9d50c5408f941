"""How newsvane is started: the command and the simulated market."""
