"""A simulated market, and a stand-in for Alpha Vantage that serves it on loopback."""
