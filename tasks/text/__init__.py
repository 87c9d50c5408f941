"""Training the text classifier, and putting it to work."""
