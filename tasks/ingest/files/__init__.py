"""Readers that turn one of the user's files into typed rows."""
