"""The model file, the back ends that run it, and the check that each must pass."""
