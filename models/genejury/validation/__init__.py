"""How well a model does on samples that it never saw."""
