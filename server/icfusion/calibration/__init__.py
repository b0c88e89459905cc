"""Finding where a thermal frame lies in its RGB frame, and writing that into a profile."""
