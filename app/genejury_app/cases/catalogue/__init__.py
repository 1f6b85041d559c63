"""What a LIMS can order, and the codes that its results can have."""
