"""How trainings are run: under a lease, each in a process of its own."""
