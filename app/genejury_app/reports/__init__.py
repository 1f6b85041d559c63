"""The sample report and the validation dossier. The console shows the same parts, from the same templates.

A report on a bundle needs no database, so only `stored` and `routes` import one.
"""
