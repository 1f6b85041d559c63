"""The link to a laboratory's LIMS: orders and profiles in, signed results out."""
