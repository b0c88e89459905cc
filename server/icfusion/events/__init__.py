"""Where results and alarms go: streams, the history, webhooks and MQTT."""
