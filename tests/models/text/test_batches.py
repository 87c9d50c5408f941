import numpy as np

from models.text.batches import batches_by_length


def test_every_text_is_in_one_batch_within_budget_and_padding_is_negligible():
    lengths = [2, 3000, *np.random.default_rng(0).lognormal(4, 0.4, 1000).astype(int)]
    texts = [[row + 1] * length for row, length in enumerate(lengths)]
    batches = list(batches_by_length(texts, budget=1024, pad_id=0))
    found = [
        (row, ids[mask].tolist())
        for batch in batches
        for row, ids, mask in zip(batch.rows, batch.token_ids, batch.mask, strict=True)
    ]
    assert sorted(found) == list(enumerate(texts))
    assert all(batch.mask.numel() <= 1024 or len(batch.rows) == 1 for batch in batches)
    assert sum(batch.mask.numel() for batch in batches) < 1.02 * sum(lengths)
