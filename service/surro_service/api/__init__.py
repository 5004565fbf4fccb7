"""The HTTP API: routes by resource, and the inference protocols."""
