"""The FinCLASS curriculum: score each sample's difficulty, then train from easy to hard."""
