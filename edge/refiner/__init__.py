"""The daemon's second opinion. `supervisor` runs in the daemon; `worker` is the process that it starts."""
