"""The methods sitting together: how they are heard, pooled and held to limits."""
