"""What every process needs: settings, logs, errors and its context."""
