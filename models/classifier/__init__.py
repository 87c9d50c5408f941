"""The text classifier: topics, sentiment, and which companies a text is about and how it speaks of each.

A fine-tuned encoder (`network`) and a linear model over words (`lexical`) both read a text (`reader`). What they
say is weighed on validation data (`evidence`, `blend`), which also calibrates it. `fit` runs the whole training.
"""
