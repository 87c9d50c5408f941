"""Stock complexity: Algorithm 1 of the FinCLASS paper."""
