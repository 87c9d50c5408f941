"""The `reproduce` flow."""

from typing import Annotated, Literal, get_args

from prefect import flow
from pydantic import Field

from flows.run import AsOf, HomeFolder, Run, conduct
from storage.presets import ReproducePart
from tasks.features.panel import Protocol
from tasks.features.text_models import load_text_models
from tasks.reproduce.step import Plan, reproduce_paper
from tasks.results import RunResult


@flow(name="reproduce")
def reproduce(
    home: HomeFolder = None,
    as_of: AsOf = None,
    preset: Literal["quick"] | None = None,
    parts: tuple[ReproducePart, ...] = (),
    protocol: Protocol | None = None,
    seeds: Annotated[int, Field(gt=0)] = 5,
) -> RunResult:
    """Run the experiments of the FinCLASS paper on this home's data. A stopped run carries on where it was.

    Args:
        preset: quick runs only the paper's model and ours, under the paper's protocol.
        parts: Only these tables and figures. Empty: all of them.
        protocol: Only this protocol. Empty: both.
        seeds: How many times each variant is trained.
    """
    everything = (
        Plan(["default"], ["paper"], seeds)
        if preset
        else Plan([part for part in get_args(ReproducePart) if part != "ours"], ["paper", "tradable"], seeds)
    )
    plan = Plan(parts or everything.parts, [protocol] if protocol else everything.protocols, seeds)

    def steps(run: Run) -> None:
        models = run.take(load_text_models, run.as_of, for_full_training=True)
        run.take(reproduce_paper, models, plan, run.as_of)

    return conduct("reproduce", home, as_of, steps)
