"""Train, update and adapt models, and check the cohorts that they learn from."""
