"""From predictions to positions, and from positions to profit."""
