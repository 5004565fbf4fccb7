"""Surro against other model servers, all around one network. Run as `python -m benchmarks.serving`."""
