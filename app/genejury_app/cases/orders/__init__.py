"""Requests to run one test on one accession."""
