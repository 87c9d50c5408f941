"""`newsvane up`: the Prefect and MLflow servers, a worker, and what keeps them running."""
