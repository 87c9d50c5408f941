"""Prefect flows: the order of the steps, and their parameters."""
