"""Settings, the home folder, the trading clock, the warehouse and snapshots."""
