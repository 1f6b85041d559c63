"""The GeneJury service and command line."""
