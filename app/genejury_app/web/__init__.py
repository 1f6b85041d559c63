"""What every route shares: routing, refusals, uploads and the handling of each request."""
