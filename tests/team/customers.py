RETURNS, THIRTY = "How long do I have to return an item?", "Returns are accepted for 30 days."


def ask(memory, user, question, reward=None, answer=None, **rating):
    """One customer asks, the model follows the best case, and the customer may rate that."""
    view = memory.for_user(user)
    context = view.context(question, session_id=None, min_confidence=0)
    answer = answer or (context.cases[0].answer if context.cases else "I don't know.")
    case = view.record(question, answer, context=context)
    if reward is not None:
        view.feedback(case, reward, **rating)
    memory._engine.background.wait()
    return case


def newcomer(memory, question):
    return memory.for_user("newcomer").suggest(question, min_confidence=0)
