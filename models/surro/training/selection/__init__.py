"""Scoring candidates, choosing among them, and sharing the time between methods."""
