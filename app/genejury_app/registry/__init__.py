"""Models, their numbered versions, and the lifecycle that leads to clinical use."""
