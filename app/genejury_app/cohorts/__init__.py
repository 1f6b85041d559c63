"""Uploaded cohorts: expression files and their labels, kept in the database as they came."""
