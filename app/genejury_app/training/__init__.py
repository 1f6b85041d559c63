"""Trainings: what is asked for, and the work that turns stored cohorts into a new version."""
