"""The way from frames to a result, and the processes that carry it."""
