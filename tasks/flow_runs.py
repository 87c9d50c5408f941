"""A flow's run as Prefect sees it: its name and links, its place in the schedule, and its end if it was killed."""

from contextlib import suppress
from datetime import UTC, date, datetime
from uuid import UUID

from prefect import get_client
from prefect.artifacts import create_link_artifact
from prefect.client.schemas.filters import FlowRunFilter, WorkPoolFilter
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.settings import get_current_settings
from prefect.states import Crashed

from storage.home import Home
from storage.runs import FlowRun, is_in_progress, killed_runs
from storage.settings import load_settings
from tasks.webhook import notify

KILLED = "Its process was killed. What it had stored is kept, and the next run finishes the job."


def this_run(flow: str, as_of: date | None) -> FlowRun:
    return FlowRun(str(flow_run.id), flow, as_of, this_runs_page())


def this_runs_page() -> str | None:
    ui = get_current_settings().ui_url
    return f"{ui}/runs/flow-run/{flow_run.id}" if ui and FlowRunContext.get() else None


def name_this_run(name: str) -> None:
    with get_client(sync_client=True) as client:
        client.set_flow_run_name(UUID(str(flow_run.id)), name)


def link_from_this_run(url: str, text: str) -> None:
    if FlowRunContext.get():
        create_link_artifact(url, text, key="mlflow-run", description=text)


def is_superseded() -> bool:
    """Whether this is a scheduled run whose successor is due already, as after downtime."""
    run = (context := FlowRunContext.get()) and context.flow_run
    if not (run and run.auto_scheduled and run.expected_start_time):
        return False
    later = {
        "deployment_id": {"any_": [run.deployment_id]},
        "expected_start_time": {"after_": run.expected_start_time, "before_": datetime.now(UTC)},
        "state": {"type": {"not_any_": ["CANCELLED"]}},
        "id": {"not_any_": [run.id]},
    }
    with get_client(sync_client=True) as client:
        return any(
            one.auto_scheduled for one in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(later))
        )


def settle_killed_runs(home: Home) -> None:
    """Marks them as crashed, which frees their places in the queues, and reports them."""
    for run in killed_runs(home):
        from storage.status import record_run  # Only now, so that an idle worker stays small.
        from storage.warehouse import Warehouse

        settings = load_settings(home)
        with get_client(sync_client=True) as client, suppress(ObjectNotFound):
            if not ((state := client.read_flow_run(UUID(run.id)).state) and state.is_final()):
                client.set_flow_run_state(UUID(run.id), Crashed(message=KILLED), force=True)
        with Warehouse(home, settings.compute.wait_seconds).write() as connection:
            record_run(connection, run.flow, run.as_of or date.min, datetime.now(UTC), "crashed", KILLED)
        notify(settings.service, run, "crashed", KILLED)


def crash_pending_runs(pool: str, home: Home) -> None:
    """Those that died with an earlier worker of this home before their first step. Nothing else would end them."""
    pending = FlowRunFilter.model_validate({"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}})
    in_pool = WorkPoolFilter.model_validate({"name": {"any_": [pool]}})
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=pending, work_pool_filter=in_pool):
            if run.parameters.get("home") == str(home.root) and not is_in_progress(home, str(run.id)):
                client.set_flow_run_state(run.id, Crashed(message=KILLED), force=True)
