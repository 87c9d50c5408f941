"""Article bodies, fetched from their publishers."""
