"""Invented facts, which no model can know, and small talk to bury them in. Written by a model."""

from itertools import product
from typing import NamedTuple


class Fact(NamedTuple):
    statement: str
    question: str
    answer: str


PERSONAL = [
    Fact("My dog is called Brambleton.", "What is my dog's name?", "Brambleton"),
    Fact("I work at a firm named Quorvex.", "Which company employs me?", "Quorvex"),
    Fact("My locker code is 7413.", "What's the code for my locker?", "7413"),
    Fact("I grew up in a village called Tarnwick.", "Where did I spend my childhood?", "Tarnwick"),
    Fact("My flight number is KX582.", "Which flight am I on?", "KX582"),
    Fact("I'm allergic to kiwi.", "Which fruit should I avoid eating?", "kiwi"),
    Fact("Our boat is named the Pellinore.", "What do we call our boat?", "Pellinore"),
    Fact("I've been learning the oboe lately.", "Which instrument do I play?", "oboe"),
    Fact("The order I placed has number 88214.", "What was my order number?", "88214"),
    Fact("I parked the car on level 19.", "On which level is my car?", "19"),
    Fact("My favourite cafe is the Gilded Newt.", "Where do I like to go for coffee?", "Newt"),
    Fact("Our project's code name is Halcyon.", "What is the project called?", "Halcyon"),
]

_SUBJECTS = (
    *("gardening", "chess", "baking", "running", "photography", "knitting", "astronomy"),
    *("cycling", "pottery", "birdwatching", "yoga", "painting", "camping", "swimming"),
    *("woodwork", "sailing", "juggling", "fishing", "dancing", "climbing"),
)
_TALK = (
    ("Is {} hard to learn?", "The basics of {} come quickly with practice."),
    ("I read an article about {} today.", "There is a lot to discover in {}."),
    ("Does {} cost much?", "You can start {} on a small budget."),
    ("My neighbour is keen on {}.", "Many people find {} relaxing."),
    ("Any tips for {}?", "Start small, and make {} a habit."),
)
SMALL_TALK = [(a.format(it), b.format(it)) for (a, b), it in product(_TALK, _SUBJECTS)]
