"""Cases: a specimen's order, profiles, results and releases."""
