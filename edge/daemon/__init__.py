"""`stillwatch run`: the frame loop, and the pieces around it that `service.Daemon` joins."""
