"""Scores, relatedness and updates, on pools that are built by hand."""

import numpy as np
import pytest

from langchain_memento.ranking import kinds, shipped, turns, updates
from langchain_memento.ranking.kinds import Intent

ADVICE, RECOLLECTION, KNOWLEDGE = Intent(1, 0), Intent(0, 1), Intent(0, 0)


def pool(meaning, intent, words=None, vectors=None, **traits):
    """Turns in the order of their time, each in a session of its own."""
    count = len(meaning)
    listed = np.zeros(count, turns.TRAITS)
    listed["at"] = listed["session"] = np.arange(count)
    for name, values in traits.items():
        listed[name] = values
    return turns.Pool(
        query=turns.TurnQuery(
            np.zeros(count), [], set(), None, False, intent, False, False, 0.0, ()
        ),
        traits=listed,
        around=np.full((count, 4), -1),
        vectors=np.eye(count) if vectors is None else np.array(vectors, float),
        meaning=np.array(meaning),
        words=np.array(words or [0.0] * count, float)[:, None],
        rarity=np.ones(1),
        is_code=np.zeros(1, bool),
        addressed=np.zeros(count, bool),
    )


def alike(count):
    """Vectors at a cosine of 0.9. Equal ones would say the same, and replace nothing."""
    return np.column_stack([np.full(count, 0.9**0.5), np.eye(count) * 0.1**0.5])


def scores(of):
    return np.sum(list(turns.parts(of, None, 0).values()), axis=0)


def lifted_order(of):
    before, count = np.arange(len(of.around), 0.0, -1), len(of.around)
    lifts, replaced = updates.lift(of, before, np.arange(count), by_meaning=True)
    return np.argsort(-(before + lifts)).tolist(), turns.related(of, replaced).tolist()


def test_advice_prefers_a_statement_and_recollection_a_turn_with_its_words():
    def best(intent):
        return scores(pool([0.2, 0.3], intent, words=[0, 1], statement=[1, 0])).argmax()

    assert (best(ADVICE), best(RECOLLECTION)) == (0, 1)


def test_what_the_assistant_says_of_itself_is_no_preference():
    found = scores(pool([0.2, 0.2], ADVICE, statement=1, by_assistant=[True, False]))
    assert found[1] > found[0] + 1


def test_a_loosely_related_statement_bears_on_advice_but_not_on_general_knowledge():
    def related(intent):
        return turns.related(pool([0.15, 0.15, 0.7], intent, statement=[1, 0, 0])).tolist()

    assert related(ADVICE) == [True, False, True]
    assert related(KNOWLEDGE) == [False, False, True]


def test_the_latest_of_several_values_goes_first_and_is_shown():
    same = pool([0.6, 0.0, 0.0], RECOLLECTION, vectors=alike(3), statement=0.5)
    assert lifted_order(same) == ([2, 1, 0], [True] * 3)


@pytest.mark.parametrize(
    "traits",
    [
        {"speaker": [1, 2]},
        {"names_subject": True},
        {"about_another": [True, False]},
        {"has_digits": [True, False]},
    ],
    ids=str,
)
def test_a_like_statement_about_something_else_replaces_nothing(traits):
    def order(**traits):
        both = pool([0.6, 0.5], RECOLLECTION, [1, 0], alike(2), statement=1, **traits)
        return lifted_order(both)[0]

    assert (order(), order(**traits)) == ([1, 0], [0, 1])


def test_an_unlike_statement_replaces_nothing():
    assert lifted_order(pool([0.6, 0.0], RECOLLECTION, statement=0.5)) == ([0, 1], [True, False])


def test_the_subjects_step_aside_for_another_embedding_model():
    probe = shipped.weights("subjects")["probe"]
    assert kinds.fits(probe)
    assert not kinds.fits(probe[::-1])
    assert not kinds.fits(probe[:256])
