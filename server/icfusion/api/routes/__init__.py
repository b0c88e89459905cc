"""The routes, in groups. Each module adds its own with `add_routes`."""
