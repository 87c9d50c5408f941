"""The `train-thanet` flow."""

from prefect import flow

from flows.run import AsOf, HomeFolder, Run, conduct
from tasks.features.step import update_features
from tasks.features.text_models import load_text_models
from tasks.results import RunResult
from tasks.training.step import train_model
from tasks.validation.gate import check_gate


@flow(name="train-thanet")
def train_thanet(home: HomeFolder = None, as_of: AsOf = None, promote: bool = False) -> RunResult:
    """Train THA-Net through the FinCLASS curriculum. The first model is the champion; later ones are challengers.

    Args:
        promote: Make the new model the champion even if there is one.
    """

    def steps(run: Run) -> None:
        models = run.take(load_text_models, run.as_of, for_full_training=True)
        run.take(check_gate, run.as_of)
        run.take(update_features, models, run.as_of)
        run.take(train_model, models, run.as_of, replace_champion=promote)

    return conduct("train-thanet", home, as_of, steps)
