"""Measurements of Surro against its peers. Run each as `python -m benchmarks.NAME`."""
