"""The failure that a user of the models can fix."""


class ModelError(Exception):
    """A model can't be loaded, placed or fitted. The message is a sentence for the user."""
