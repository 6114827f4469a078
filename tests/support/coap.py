"""Peers for the firmware's CoAP on loopback: a bare socket, and aiocoap."""

import asyncio
import contextlib

import aiocoap
from aiocoap import resource
from support.host import Node, loopback_socket

TIMEOUT_S = 30


def counting(length):
    """The payload of the benchmark's response."""
    return bytes(i % 256 for i in range(length))


def encoded(mtype, mid, token=b"", **fields):
    message = aiocoap.Message(**fields)
    message.mtype, message.mid, message.token = mtype, mid, token
    return message.encode()


class Script:
    """An armed image, whose peer is the test."""

    def __init__(self, node, udp):
        self.node, self._udp = node, udp

    def send(self, datagram):
        self._udp.sendto(datagram, ("127.0.0.1", self.node.port))

    def receive(self):
        return self._udp.recv(2048)

    def ask(self, datagram):
        self.send(datagram)
        return aiocoap.Message.decode(self.receive())


@contextlib.contextmanager
def scripted(program):
    with loopback_socket() as udp, Node(program, udp.getsockname()[1]) as node:
        udp.settimeout(TIMEOUT_S)
        node.ask("arm", "armed")
        yield Script(node, udp)


class Answer(resource.Resource):
    """Answers any request with `answer(payload)`."""

    def __init__(self, answer):
        super().__init__()
        self._answer = answer

    async def render_get(self, request):
        return aiocoap.Message(payload=self._answer(request.payload))

    render_post = render_get


def against_aiocoap_server(program, make_site, attempts=1):
    """The results of an initiator whose server is aiocoap with the site `make_site(port)`."""

    def attempt_all(port):
        with Node(program, port) as node:
            return [node.ask("arm", "armed") and node.ask("go", "result") for _ in range(attempts)]

    async def serve():
        with loopback_socket() as udp:
            port = udp.getsockname()[1]
        server = await aiocoap.Context.create_server_context(
            make_site(port), bind=("127.0.0.1", port), transports=["simplesocketserver"]
        )
        try:
            return await asyncio.to_thread(attempt_all, port)
        finally:
            await server.shutdown()

    return asyncio.run(serve())


def against_aiocoap_client(program, requests, credentials=None):
    """aiocoap's responses to `requests`, which are (path, fields), and the responder's result."""

    async def request_all(origin):
        client = await aiocoap.Context.create_client_context(transports=["oscore", "simple6"])
        try:
            async with asyncio.timeout(TIMEOUT_S):
                if credentials is not None:
                    # Left to itself, aiocoap runs a new handshake for every request.
                    remote = aiocoap.Message(uri=origin).remote
                    context = await credentials.establish_context(
                        client, remote, None, None, client.log
                    )
                    client.client_credentials[f"{origin}/*"] = context
                return [
                    await client.request(aiocoap.Message(uri=f"{origin}/{path}", **fields)).response
                    for path, fields in requests
                ]
        finally:
            await client.shutdown()

    with Node(program) as node:
        node.ask("arm", "armed")
        responses = asyncio.run(request_all(f"coap://127.0.0.1:{node.port}"))
        return responses, node.ask("report", "result")
