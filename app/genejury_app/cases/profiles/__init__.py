"""Expression profiles that are kept for an order, whether it has come or not."""
