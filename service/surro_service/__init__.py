"""The Surro service: REST API, job engine, store, client and command line."""
