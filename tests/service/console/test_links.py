"""No page offers a role a link that it may not open."""

import html
import re

from genejury_app.accounts.roles import Role
from genejury_app.registry.service import add_version
from tests.service.helpers import on_sqlite_only
from tests.service.laboratory import Laboratory
from tests.synthetic import synthetic_cohort

pytestmark = on_sqlite_only


def kind_of(address):
    """Addresses that differ only in an ID or a value are one kind of page."""
    return re.sub(r"[0-9a-f-]{36}|(?<!tab)=[^&]*", "", address)


def test_every_link_that_a_role_is_shown_opens_for_it(visitor, lab, database, model):
    lab.sign(lab.result("signed"))
    lab.result("unsigned")
    lab.order("ordered")
    lab.profile("stray")
    trainer = Laboratory(lab.client, lab.headers)
    trainer.start(trainer.upload(*synthetic_cohort(per_class=4, genes=20)))
    with database.write() as connection:
        add_version(connection, "tumours", model, by="train")
    for role in Role:
        visitor.become(role)
        waiting, seen = ["/"], set()
        while waiting:
            response = visitor.client.get(waiting.pop())
            assert response.status_code == 200, (role, str(response.url))
            for link in map(html.unescape, re.findall(r'<a [^>]*href="(/[^"#]*)', response.text)):
                if kind_of(link) not in seen and not re.search(r"/report|\.csv|tab=", link):
                    seen.add(kind_of(link))
                    waiting.append(link)
        assert "/models/tumours/versions/2" in seen
