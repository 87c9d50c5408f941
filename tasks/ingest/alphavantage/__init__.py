"""Alpha Vantage: its replies, its limits, and fetching what the warehouse lacks."""
