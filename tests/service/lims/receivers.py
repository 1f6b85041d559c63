"""A LIMS's side of each link, on loopback."""

import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import hl7

START, END = b"\x0b", b"\x1c\r"


def field(message, place):
    """`field(message, "OBX2.5")` is OBX-5 of the second OBX, as the `hl7` package reads it."""
    return hl7.parse(message)[place]


def acknowledgement(message, code="AA", *, of=None, then=""):
    answered = field(message, "MSH.10") if of is None else of
    return f"MSH|^~\\&|LIMS||GENEJURY||20270102||ACK|1|P|2.5.1\rMSA|{code}|{answered}\r{then}"


def order_message(*orders, message_id="M1", kind="OML^O21^OML_O21", patient="P-77^^^GENERAL", header_end=""):
    """Each order is (ORC-1, placer's number, accession, test code)."""
    segments = [
        f"MSH|^~\\&|LIMS|PATHLAB|GENEJURY||20270102083000||{kind}|{message_id}|P|2.5.1{header_end}",
        f"PID|1||{patient}||Testpatient^Name||19700101|F",
    ]
    for number, (control, placer, accession, test) in enumerate(orders, start=1):
        segments += [f"ORC|{control}|{placer}", f"OBR|{number}|{placer}|{accession}|{test}^Tumour class^L"]
    return "\r".join(segments) + "\r"


def read_frame(connection):
    received = b""
    while not received.endswith(END) and (chunk := connection.recv(2**16)):
        received += chunk
    return received.removeprefix(START).removesuffix(END).decode()


def exchange(port, message, *, tls=None):
    plain = socket.create_connection(("127.0.0.1", port), timeout=60)
    with plain, tls.wrap_socket(plain, server_hostname="127.0.0.1") if tls else plain as connection:
        connection.sendall(START + message.encode() + END)
        return read_frame(connection)


class Receiver(socketserver.ThreadingTCPServer):
    """It holds a free port at once, and refuses connections until it is entered."""

    def __init__(self, handler, tls=None):
        super().__init__(("127.0.0.1", 0), handler, bind_and_activate=False)
        self.server_bind()
        self.port, self.tls, self.received, self.closing = self.server_address[1], tls, [], threading.Event()

    def get_request(self):
        connection, address = super().get_request()
        return self.tls.wrap_socket(connection, server_side=True) if self.tls else connection, address

    def __enter__(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _MllpHandler(socketserver.BaseRequestHandler):
    def handle(self):
        if message := read_frame(self.request):
            self.server.received.append(message)
            if reply := self.server.answer(message):
                self.request.sendall(reply if isinstance(reply, bytes) else START + reply.encode() + END)


class MllpReceiver(Receiver):
    """Set `answer` to a function of the message. Text is framed, bytes go as they are, and None closes."""

    def __init__(self, tls=None):
        super().__init__(_MllpHandler, tls)
        self.address, self.answer = f"mllp{'s' if tls else ''}://127.0.0.1:{self.port}", acknowledgement

    def hang(self, _):
        self.closing.wait()

    def statuses(self):
        return [(field(message, "OBR.3"), field(message, "OBR.25")) for message in self.received]


class _HttpHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append(SimpleNamespace(path=self.path, headers=dict(self.headers), body=body))
        status, headers = self.server.answer
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        """Every search finds nothing."""
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"resourceType": "Bundle"}')

    def log_message(self, *_):
        pass


class HttpReceiver(Receiver):
    def __init__(self):
        super().__init__(_HttpHandler)
        self.address, self.answer = f"http://127.0.0.1:{self.port}/in", (200, {})
