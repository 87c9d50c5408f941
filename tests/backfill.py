"""A backfill for a process of its own, which a test can kill."""

import os

from tasks.ingest.alphavantage import fetch
from tests.builders import workspace_in


def backfill(folder, settings, key, stages):
    """Saves often, and releases the semaphore `stages` as it starts and before each save."""
    save = fetch._save

    def announced_save(*arguments):
        stages.release()
        save(*arguments)

    os.environ["ALPHAVANTAGE_API_KEY"] = key
    fetch.DOWNLOADS_PER_SAVE, fetch._save = 2, announced_save
    stages.release()
    fetch.fetch_missing(workspace_in(folder, **settings))
