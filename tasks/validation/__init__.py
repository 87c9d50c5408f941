"""Row rules, which quarantine, and the gate, which stops a run."""
