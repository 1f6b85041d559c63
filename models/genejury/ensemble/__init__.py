"""The members as one classifier: fitted out of fold, calibrated, and held to limits that can refuse a sample."""
