"""Expression data, cohorts, labels, units and gene IDs."""
