"""What is wrong with a training cohort itself."""
