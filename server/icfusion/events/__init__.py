"""Where results go: readers of a stream, and MQTT."""
