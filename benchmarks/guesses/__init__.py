"""Each automatic guess, measured where it should fire and where it should not."""
