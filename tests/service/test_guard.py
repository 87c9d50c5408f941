import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from deployments.service.guard import Guard

HERE = "http://127.0.0.1:4200"


def client(**options):
    async def accept(socket):
        await socket.accept()
        await socket.close()

    routes = [Route("/", lambda _: PlainTextResponse("in"), methods=["GET", "POST"]), WebSocketRoute("/events", accept)]
    return TestClient(Guard(Starlette(routes=routes), **options), base_url=HERE)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": HERE, "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:4200"}, 200),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "navigate"}, 200),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:8888"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"}, 403),
        ({"Host": "rebound.example:4200", "Origin": "http://rebound.example:4200"}, 403),
    ],
)
def test_only_the_servers_own_pages_and_programs_get_in(headers, status):
    assert client().post("/", headers=headers).status_code == status


def test_another_origin_can_neither_open_a_socket_nor_frame_the_page():
    with client().websocket_connect("ws://127.0.0.1:4200/events", headers={"Origin": HERE}):
        assert client().get("/").headers["X-Frame-Options"] == "SAMEORIGIN"
    with (
        pytest.raises(WebSocketDisconnect),
        client().websocket_connect("ws://127.0.0.1:4200/events", headers={"Origin": "http://x"}),
    ):
        pass


def test_with_a_password_any_name_will_do_but_no_other_origin():
    locked, named = client(password="a:b"), {"Host": "box.example"}
    tries = [
        {},
        {"auth": ("me", "wrong")},
        {"headers": {"Authorization": "Basic ?="}},
        {"auth": ("me", "a:b"), "headers": named},
    ]
    assert [locked.get("/", **one).status_code for one in tries] == [401, 401, 401, 200]
    assert locked.post("/", auth=("me", "a:b"), headers={"Origin": "http://x"}).status_code == 403
