"""`python -m deployments.cli` is the `newsvane` command."""

from deployments.cli.app import main

main()
