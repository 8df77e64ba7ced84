import warnings

import pytest


def test_rewording_a_bad_answer_warns_that_it_is_published_as_good(memory):
    ana = memory.for_user("ana")
    case = ana.add_case("What is the fee?", "It is $9, Ana.", reward=0)
    with pytest.warns(UserWarning, match="published as a good answer") as caught:
        copy = ana.publish(case, output="It is $9.")
    assert (memory.shared.get(copy).reward, caught[0].filename) == (1, __file__)
    ana.feedback(case, 0, correction="It is $5, Ana.")
    with warnings.catch_warnings(action="error"):
        ana.publish(case, output="It is $5.")
