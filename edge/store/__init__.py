"""One SQLite file: the event history, the outbox and the refinement queue."""
