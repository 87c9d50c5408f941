"""The experiments of the FinCLASS paper, over several seeds, beside its published figures."""
