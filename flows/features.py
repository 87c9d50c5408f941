"""The `features` flow."""

from prefect import flow

from flows.run import AsOf, HomeFolder, Run, conduct
from tasks.features.step import update_features
from tasks.features.text_models import load_text_models
from tasks.results import RunResult


@flow(name="features")
def features(home: HomeFolder = None, as_of: AsOf = None) -> RunResult:
    """Compute the text vectors, sentiment series and complexities that are missing."""

    def steps(run: Run) -> None:
        models = run.take(load_text_models, run.as_of)
        run.take(update_features, models, run.as_of)

    return conduct("features", home, as_of, steps)
