"""A long history, made inside the database by copying the rows of one case."""

from typing import NamedTuple

import sqlalchemy as sa

from genejury_app.audit.tables import audit_entries
from genejury_app.cases.tables import inbox_files, orders, profiles, releases, result_states
from genejury_app.lims.tables import deliveries
from genejury_app.predictions.tables import predictions


class States(NamedTuple):
    test_code: str
    order: str
    profile: str
    release: str
    destination: str
    delivery: str
    account: str
    action: str


class Era:
    """Copies numbered from `first`. Their IDs sort by number, and before every real one."""

    def __init__(self, connection, first, count):
        start = sa.select(sa.literal(first).label("number")).cte(recursive=True, nesting=True)
        numbers = start.union_all(sa.select(start.c.number + 1).where(start.c.number < first + count - 1))
        self._connection, self._numbers = connection, sa.select(numbers).subquery()
        self.number = self._numbers.c.number
        self.id = "00-" + sa.cast(self.number + 10**9, sa.Text)
        self.accession = "S" + sa.cast(self.number, sa.Text)

    def copy(self, table, **changes):
        """Of the table's newest row."""
        original = table.select().order_by(*(key.desc() for key in table.primary_key)).limit(1).subquery()
        values = [sa.type_coerce(changes.get(each.name, original.c[each.name]), each.type) for each in table.c]
        copies = sa.select(*values).join_from(original, self._numbers, sa.true())
        self._connection.execute(table.insert().from_select(table.c.keys(), copies))

    def add_results(self, **changes):
        self.copy(predictions, id=self.id, sample=self.accession, run=self.id, **changes)

    def set_status(self, status):
        own = result_states.c.prediction.in_(sa.select(self.id))
        self._connection.execute(result_states.update().where(own).values(status=status, ordered=True))

    def add_releases(self, **changes):
        own = {"id": self.id, "series": self.id, "prediction": self.id, "accession": self.accession}
        self.copy(releases, number=self.number, **own, **changes)

    def add_cases(self, states):
        """Results, each with its order, profile, file, release, delivery and audit entry."""
        own = {"id": self.id, "accession": self.accession}
        self.add_results()
        self.set_status("preliminary" if states.order == "resulted" else states.release)
        self.copy(orders, **own, test_code=states.test_code, state=states.order, prediction=self.id)
        self.copy(profiles, **own, state=states.profile, run=self.id)
        self.copy(inbox_files, id=self.id, name=self.id)
        self.add_releases(test_code=states.test_code, status=states.release, order_id=self.id)
        sent = {"release": self.id, "release_number": self.number, "destination": states.destination}
        self.copy(deliveries, **own, **sent, state=states.delivery)
        self.copy(audit_entries, number=self.number, account=states.account, action=states.action, subject=self.id)
