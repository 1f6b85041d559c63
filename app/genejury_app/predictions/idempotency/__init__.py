"""`Idempotency-Key`: a request that creates something can be sent again, and creates it once."""
