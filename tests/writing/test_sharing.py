import warnings

import pytest

from langchain_memento import Memento, Retention


def test_rewording_a_bad_answer_warns_that_it_is_published_as_good(memory):
    ana = memory.for_user("ana")
    case = ana.add_case("What is the fee?", "It is $9, Ana.", reward=0)
    with pytest.warns(UserWarning, match="published as a good answer") as caught:
        copy = ana.publish(case, output="It is $9.")
    assert (memory.shared.get(copy).reward, caught[0].filename) == (1, __file__)
    ana.feedback(case, 0, correction="It is $5, Ana.")
    with warnings.catch_warnings(action="error"):
        ana.publish(case, output="It is $5.")


@pytest.mark.parametrize("options", [{}, {"ttl": 3600}])
def test_a_copy_shows_its_sources_date_and_lives_from_its_publication(path, toy, options):
    with Memento(path, embeddings=toy, retention=Retention(ttl=3600)) as memory:
        ana, ben = memory.for_user("ana"), memory.for_user("ben")
        case = ana.add_case("What is the fee?", "$5", at="2021-03-04", importance=0.9)
        copy = memory.shared.get(ana.publish(case, **options))
        assert (copy.at.year, copy.expires_at.year > 2021) == (2021, True)
        assert "2021-03-04" in ben.context("What is the fee?").text
        ben.feedback(copy.id, 1)
        assert "2021-03-04" in ben.context("What is the fee?").text
