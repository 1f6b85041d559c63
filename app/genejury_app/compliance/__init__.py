"""What reaches across all records: verifying and searching the audit trail, erasure and retention."""
