"""One customer's correction, approved by staff, helps the next: python examples/support_team.py"""

from langchain_core.output_parsers import StrOutputParser

from langchain_memento import Memento, chat_model, with_memento

memory = Memento()  # give it a path to keep what it learns
memory.team.configure(pool_ratings=True)
memory.shared.add_case("How do I reset my PIN?", "Open Settings > Card > PIN.", source="staff")
memory.shared.set_rule("refunds", "Never promise a refund.")
bot = with_memento(chat_model(), memory) | StrOutputParser()

# Ana asks what the FAQ does not cover, and corrects the answer. Only she gets that correction.
ids = {"user_id": "ana", "case_id": "ticket-1"}
print(bot.invoke("What does a wire transfer cost? I am ana@example.com", {"configurable": ids}))
memory.for_user("ana").feedback("ticket-1", False, correction="A wire costs $8.")

# Staff read the item without Ana's address, and share it under a plain question.
item = memory.team.queue()[0]
print(f"To review: {item.question} -> {item.correction}")
memory.team.approve(item.id, question="What does a wire transfer cost?")

memory.for_user("ana").erase()  # the approved case belongs to the team, so it stays
print(bot.invoke("How much is the fee for a wire?", {"configurable": {"user_id": "ben"}}))
