"""The `validate` flow."""

from prefect import flow

from flows.run import AsOf, HomeFolder, Run, conduct
from tasks.ingest.retry import retry_quarantined
from tasks.results import RunResult
from tasks.validation.gate import accept_faults, check_gate


@flow(name="validate")
def validate(
    home: HomeFolder = None, as_of: AsOf = None, accept: tuple[str, ...] = (), retry: bool = False
) -> RunResult:
    """Judge the last 20 trading days of news and prices.

    Args:
        accept: Rules of the gate whose present faults should no longer stop runs or take tickers out.
        retry: First give the quarantined rows another try.
    """

    def steps(run: Run) -> None:
        if retry:
            run.take(retry_quarantined)
        if accept:
            run.take(accept_faults, accept, run.as_of)
        run.take(check_gate, run.as_of)

    return conduct("validate", home, as_of, steps)
