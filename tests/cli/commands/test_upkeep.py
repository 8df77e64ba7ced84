from langchain_memento import Memento


def test_flush_fills_the_profile_and_the_timeline(memento, hosted):
    with Memento("memento.db") as memory:
        memory.add_turns([{"text": "I live in Porto."}, {"text": "Yesterday I sold my boat."}])
    assert "No facts yet" in memento("profile").out
    hosted.replies = ['{"home/city": "Porto"}', "garbled"]
    failed = memento("flush")
    assert (failed.status, "--skip-unreadable" in failed.err) == (1, True)
    hosted.replies = ['{"event": "sold my boat"}']
    assert "Read 1 turn, and found 0 facts and 1 event" in memento("flush").out
    assert memento("profile", "--json").json == {"home": {"city": "Porto"}}
    assert "Porto" in memento("profile").out
    assert "sold my boat" in memento("timeline").out
    assert "Porto" in memento("search", "Where do I live?", "--kind", "fact").out


def test_consolidate_has_a_dry_run(memento):
    with Memento("memento.db") as memory:
        memory.add_turns({"text": f"I walked {n} miles to the lake on day {n}."} for n in range(12))
    assert "12 records would become" in memento("consolidate", "--keep", 0.5, "--dry-run").out
    assert memento("stats", "--json").json["turns"] == 12
    assert memento("consolidate", "--keep", 0.5, "--json").json["summaries"]
    assert memento("stats", "--json").json["turns"] < 12


def test_consolidate_has_its_model_read_the_pending_turns(memento, hosted):
    with Memento("memento.db") as memory:
        memory.add_turn("I live in Porto.")
    hosted.replies = ['{"home/city": "Porto"}']
    assert memento("consolidate", "--model", "openai", "--dry-run").status == 0
    assert hosted.chats == []
    assert memento("consolidate", "--model", "openai").status == 0
    assert memento("profile", "--json").json == {"home": {"city": "Porto"}}
