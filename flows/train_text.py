"""The `train-text` flow."""

from prefect import flow

from flows.run import AsOf, HomeFolder, Run, conduct
from storage.presets import TEXT_PRESETS, TextPreset, TextTask, with_preset
from tasks.results import RunResult
from tasks.text.folds import EXPERIMENTS, cross_validate
from tasks.text.step import train_text_model


@flow(name="train-text")
def train_text(
    home: HomeFolder = None,
    as_of: AsOf = None,
    preset: TextPreset | None = None,
    labels: tuple[str, ...] = (),
    tasks: tuple[TextTask, ...] = (),
    promote: bool = False,
) -> RunResult:
    """Fine-tune a text model for topics, sentiment and companies. It serves if it does as well as the champion.

    Args:
        preset: quick, or the paper's recipe. The paper-... presets cross-validate, and register no model.
        labels: What to learn from: vendor, or the names of imported sets. Empty: the setting text.labels.
        tasks: What to learn. Empty: the setting text.tasks.
        promote: Make the new model the champion whatever its scores.
    """

    def steps(run: Run) -> None:
        settings = with_preset(run.workspace.settings.text, TEXT_PRESETS[preset])
        settings = settings.model_copy(update={"labels": labels or settings.labels, "tasks": tasks or settings.tasks})
        if preset in EXPERIMENTS:
            run.take(cross_validate, settings, preset, run.as_of)
        else:
            run.take(train_text_model, settings, run.as_of, replace_champion=promote)

    return conduct("train-text", home, as_of, steps)
