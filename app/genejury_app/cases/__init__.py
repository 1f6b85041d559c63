"""Cases. A case is one specimen and one test: its order, profiles, results and releases, whichever way they came.

`case` loads one and says what may be done with it. `standing` shows it to a reader, and `decisions` changes it.
"""
