"""Random texts, with lengths skewed to the right as those of real ones are."""

import numpy as np

PROSE = (
    "the a of to in and on for as after with its shares stock earnings revenue guidance quarter analysts investors "
    "company market rose fell beat missed raises cuts outlook dividend buyback semiconductor inflation Federal Reserve "
    "billion percent growth demand Apple Nvidia Tesla upgrade downgrade forecast said, Tuesday."
)
CHATTER = "$AAPL $TSLA $AMZN #stocks RT @trader 3.5% http://t.co/x7Qz"


def tweets(count: int) -> list[str]:
    return _texts(count, typical_words=15, vocabulary=f"{PROSE} {CHATTER}")


def articles(count: int) -> list[str]:
    """As long as a title with its summary."""
    return _texts(count, typical_words=50, vocabulary=PROSE)


def _texts(count: int, typical_words: int, vocabulary: str) -> list[str]:
    generator = np.random.default_rng(0)
    lengths = np.ceil(typical_words * generator.lognormal(sigma=0.35, size=count)).astype(int)
    return [" ".join(generator.choice(vocabulary.split(), length)) for length in lengths]
