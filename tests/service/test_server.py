import httpx
import pytest
from langchain.agents import create_agent

from langchain_memento import MementoError, MementoMiddleware
from langchain_memento.service.server import Server
from tests.doubles import ScriptedModel
from tests.service.serving import Client, serve


@pytest.fixture
def client(memory):
    with serve(memory) as url, Client(url) as opened:
        yield opened


@pytest.mark.stores("sqlite")
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"params": {"token": "wrong"}}, "token"),
        ({"params": {"token": "é"}}, "token"),
        ({"headers": {"Host": "example.test"}}, "Host"),
        ({"headers": {"Host": "localhost.example.test"}}, "Host"),
        ({"headers": {"Origin": "http://example.test"}}, "Origin"),
        ({"headers": {"Origin": "null"}}, "Origin"),
    ],
)
def test_a_request_from_elsewhere_is_refused_and_changes_nothing(memory, client, change, cause):
    rating = {"id": memory.record("q", "a"), "reward": 1}
    for reply in client.get("/", **change), client.post("/api/feedback", json=rating, **change):
        assert reply.status_code == 403
        assert cause in reply.json()["error"]
    assert memory.stats().rated == 0
    assert client.post("/api/feedback", json=rating).json()["reward"] == 1


@pytest.mark.stores("sqlite")
def test_it_listens_on_loopback_alone_and_names_a_port_in_use(memory):
    with Server(memory, 0) as server:
        assert server._socket.getsockname()[0] == "127.0.0.1"
        with pytest.raises(MementoError, match="choose another with --port"):
            Server(memory, httpx.URL(server.url).port)


def test_the_queue_has_the_least_sure_first_and_only_that_users(memory, client):
    ana = memory.for_user("ana")
    ana.add_case("wire fee", "eight")
    sure, doubtful = ana.record("wire fee", "eight"), ana.record("prune roses", "in spring")
    memory.for_user("ben").record("his own", "answer")
    queued = client.ask("queue", user="ana")["answers"]
    assert [one["record"]["id"] for one in queued] == [doubtful, sure]
    assert client.get("/api/blame", params={"id": sure, "user": "ben"}).status_code == 404


def test_the_summary_has_the_curves_and_what_was_lost(memory, client):
    memory.add_case("wire fee", "eight")
    for n in range(10):
        shown = memory.context("wire fee", session_id=None)
        memory.feedback(memory.record("wire fee", "eight", context=shown), n >= 3)
    memory.remember("home/city", "Leeds")
    memory.remember("home/city", "Porto")
    summary = client.ask("summary")
    assert [point["reward"] for point in summary["learning"]] == [0.4, 1]
    assert summary["reliability"]
    assert summary["profile"] == {"home": {"city": "Porto"}}
    assert [one["diagnosis"]["cause"] for one in summary["lost"]] == ["overwritten"]
    assert client.ask("events")[0]["type"] == "UPDATE"


def test_the_summary_has_the_confidence_that_an_agent_was_shown(memory, client):
    memory.add_case("wire fee", "Call us.")
    confidence = memory.suggest("wire fee").confidence
    agent = create_agent(ScriptedModel(), middleware=[MementoMiddleware(memory)])
    memory.feedback(agent.invoke({"messages": ["wire fee"]})["case_id"], 1)
    expected = [{"x": pytest.approx(confidence), "reward": 1, "count": 1}]
    assert client.ask("summary")["reliability"] == expected
    with memory._engine.store.write() as transaction:  # as release 0.1.0 stored it
        transaction.run("UPDATE links SET details = ?", ('{"confidence": null}',))
    assert client.ask("summary")["reliability"] == []
