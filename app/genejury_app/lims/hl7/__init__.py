"""HL7 v2: its encoding, its framing, and the orders that arrive in it."""
