"""Text vectors, sentiment series and complexities."""
