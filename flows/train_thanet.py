"""The `train-thanet` flow."""

from prefect import flow

from flows.run import AsOf, HomeFolder, Run, conduct
from storage.presets import THANET_PRESETS, ThaNetPreset, with_preset
from tasks.features.step import update_features
from tasks.features.text_models import load_text_models
from tasks.results import RunResult
from tasks.training.promotion import follow_aliases
from tasks.training.step import train_model
from tasks.validation.gate import check_gate


@flow(name="train-thanet")
def train_thanet(
    home: HomeFolder = None, as_of: AsOf = None, preset: ThaNetPreset | None = None, promote: bool = False
) -> RunResult:
    """Train THA-Net through the FinCLASS curriculum. It serves if it does as well as the champion on recent days.

    Args:
        preset: paper for the paper's network, which reads only texts; quick for no curriculum.
        promote: Make the new model the champion without a contest.
    """

    def steps(run: Run) -> None:
        run.workspace = run.workspace.changed(
            training=with_preset(run.workspace.settings.training, THANET_PRESETS[preset])
        )
        run.take(follow_aliases, run.as_of)
        models = run.take(load_text_models, run.as_of, for_full_training=True)
        run.take(check_gate, run.as_of)
        run.take(update_features, models, run.as_of)
        run.take(train_model, models, run.as_of, replace_champion=promote)

    return conduct("train-thanet", home, as_of, steps)
