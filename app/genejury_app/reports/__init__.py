"""The sample report and the validation dossier. The console shows the same parts, from the same templates."""
