"""Names for work that is kept, from what decides it."""

import hashlib


def digest_of(*parts: object) -> str:
    """Each part's repr must be the same in every process."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()
