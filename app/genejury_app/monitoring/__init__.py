"""Health, metrics, and how the samples that a model meets compare with its validation."""
