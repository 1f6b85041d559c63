"""A release, written in each format that a LIMS can take."""
