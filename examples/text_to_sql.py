"""Text-to-SQL that learns from corrected queries: python examples/text_to_sql.py"""

import re
import sqlite3

from langchain_core.messages import BaseMessage
from langchain_core.prompts import ChatPromptTemplate

from langchain_memento import Exchange, Memento, chat_model, with_memento

SCHEMA = "CREATE TABLE orders (customer TEXT, cents INTEGER, state INTEGER)"
shop = sqlite3.connect(":memory:")
shop.execute(SCHEMA)
shop.execute("INSERT INTO orders VALUES ('ana', 5000, 2), ('ben', 2500, 2), ('ana', 9900, 7)")
shop.commit()
shop.execute("PRAGMA query_only = ON")


def sql_in(reply: BaseMessage) -> str:
    found = re.search(r"\b(SELECT|WITH)\b(?:(?!```)[^;])*", reply.text)
    return found[0].strip() if found else reply.text


def run(sql: str) -> list[object] | sqlite3.Error:
    try:
        return shop.execute(sql).fetchall()
    except sqlite3.Error as error:
        return error


def judge(exchange: Exchange) -> float | None:
    """A query that fails is wrong. One that runs may be wrong too, so a person rates it."""
    return 0 if isinstance(run(exchange.output), sqlite3.Error) else None


model = chat_model()  # or any LangChain chat model
memory = Memento(window=0)  # each question stands alone; give it a path to keep what it learns
prompt = ChatPromptTemplate(
    [("system", f"Reply with one SQLite query.\n{SCHEMA}"), ("human", "{question}")]
)
chain = prompt | with_memento(model | sql_in, memory, judge=judge)


def ask(question: str, case_id: str) -> None:
    sql = chain.invoke({"question": question}, {"configurable": {"case_id": case_id}})
    print(f"> {question}\n{sql}\n{run(sql)}\n")


ask("What is our total revenue in dollars?", "first")
# No schema says that only state 2 means paid. An analyst does, once.
memory.feedback("first", 0, correction="SELECT sum(cents) / 100.0 FROM orders WHERE state = 2")
ask("How many dollars of revenue have we made in total?", "second")
