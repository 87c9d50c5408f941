"""Telling `service.webhook` of a run that did not complete."""

import html
import logging

import requests

from storage.runs import FlowRun
from storage.settings import Service

log = logging.getLogger("newsvane")


def notify(service: Service, run: FlowRun, status: str, message: str) -> None:
    """A webhook that fails is logged. Its address is left out, because that is usually its secret."""
    if not service.webhook:
        return
    facts = {"flow": run.flow, "as_of": run.as_of and str(run.as_of), "status": status, "message": message}
    text = f"newsvane {run.flow}{f' as of {run.as_of}' if run.as_of else ''}: {status}. {message} {run.url or ''}"
    body = {"text": html.escape(text.strip(), quote=False), **facts, "url": run.url}  # Slack acts on <...>.
    try:
        reply = requests.post(service.webhook, json=body, timeout=15, allow_redirects=False)
        trouble = f"HTTP {reply.status_code}" if reply.status_code >= 300 else ""
    except requests.RequestException as error:
        trouble = type(error).__name__
    if trouble:
        log.warning("service.webhook could not be notified (%s).", trouble)
