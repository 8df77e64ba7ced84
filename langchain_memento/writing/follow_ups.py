"""Marks a case as a follow-up when only its good answer shows that it was one."""

from langchain_memento.engine.engine import Engine
from langchain_memento.engine.topic import TURNS_BACK, Topic, topic_of
from langchain_memento.store.rows import Rating, Relation, Row
from langchain_memento.store.transaction import Transaction, to_json


def left_unsaid(engine: Engine, case: Row, rating: Rating) -> Topic | None:
    """Returns the turns that the case's question leaned on, if it did.

    A correction is never taken for such evidence, because a mistake here would hide it.
    """
    if not rating.approves or case.rating or case.session is None or case.case.get("follow_up"):
        return None
    with engine.store.read() as snapshot:
        before = snapshot.ask_last_turns(case.scope, case.session, TURNS_BACK, case)
    topic = topic_of(before(), case.case["input"])
    return topic if topic and engine.follow_ups.was_one(case, topic, engine.unrelated) else None


def mark(transaction: Transaction, case: Row, topic: Topic) -> None:
    turns = transaction.by_pk(case.scope, [turn.pk for turn in topic.turns], vectors=False)
    if len(turns) < len(topic.turns):  # one was forgotten a moment ago
        return
    body = to_json({"follow_up": True, **case.body})
    transaction.run("UPDATE records SET body = ? WHERE pk = ?", (body, case.pk))
    transaction.set_vectors(case.pk, {"topic": topic.vector[None]})
    for turn in turns:
        transaction.link(case.pk, Relation.FOLLOWS, turn.pk)
