"""A person at the console, without a browser."""

import html
import re
from io import BytesIO

from pypdf import PdfReader

from genejury_app.accounts.roles import Role
from genejury_app.accounts.service import grant_roles
from genejury_app.accounts.signin import open_session
from genejury_app.console.access import SESSION

PASSWORD = "correct horse battery"


def text_of(markup):
    """What a reader sees, on one line."""
    body = re.sub(r"<(style|head)\b.*?</\1>", "", markup, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def pages_of(pdf):
    return [" ".join(page.extract_text().split()) for page in PdfReader(BytesIO(pdf)).pages]


class Visitor:
    def __init__(self, client, database):
        self.client, self.database = client, database

    def become(self, *roles, account=None):
        """Start a session without the cost of a password."""
        account = account or "-".join(roles)
        with self.database.write() as connection:
            grant_roles(connection, account, [Role(role) for role in roles], by="tests")
            secret = open_session(connection, account)
        self.client.cookies.clear()
        self.client.cookies.set(SESSION, secret, domain="testserver.local")
        return self

    @property
    def token(self):
        return re.search(r'name="token" value="(\w+)"', self.client.get("/sign-in").text)[1]

    def sign_in(self, account, password=PASSWORD, **fields):
        return self.attempt("/sign-in", account=account, password=password, **fields)

    def read(self, address):
        response = self.client.get(address)
        assert response.status_code == 200, text_of(response.text)
        return text_of(response.text)

    def attempt(self, address, /, files=None, headers=None, **fields):
        data = {"token": self.token, **fields}
        return self.client.post(address, data=data, files=files, headers=headers, follow_redirects=False)

    def form(self, page, action):
        """Open a page, and give the hidden fields of its form for that action, to send now or later."""
        [markup] = re.findall(
            rf'<form[^>]* action="{re.escape(action)}".*?</form>', self.client.get(page).text, re.DOTALL
        )
        return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', markup))

    def press(self, page, step, /, **fields):
        """Send the form that a freshly opened page has for that step."""
        action = f"{page}/{step}".rstrip("/")
        return self.submit(action, **self.form(page, action), **fields)

    def submit(self, address, /, **fields):
        """Send a form, and give the text of the page that it leads to, whose address is then `at`."""
        response = self.attempt(address, **fields)
        assert response.status_code == 303, text_of(response.text)
        self.at = response.headers["location"]
        return self.read(self.at)
