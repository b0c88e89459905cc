"""The cameras file, and all that is known of each camera while it runs."""
