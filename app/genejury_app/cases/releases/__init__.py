"""Results as the LIMS is told them: preliminary, signed out, corrected or taken back."""
