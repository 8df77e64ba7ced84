"""Reads all that a memory holds, through calls that every release has."""

import json
from dataclasses import asdict

QUESTIONS = ("wire fee", "reset my PIN", "opening hours")


def contents(memory):
    views = {
        "root": memory,
        "shared": memory.shared,
        "ana": memory.for_user("ana"),
        "ben": memory.for_user("ben"),
        "other tenant": memory.for_tenant("acme").for_user("ana"),
    }
    found = {
        name: {
            "records": [asdict(record) for record in view.records()],
            "changes": [
                [event.type, event.record_id]
                for event in view.events()
                if event.type != "READ" and event.reason != "import"
            ],
            "earlier cities": [record.value for record in view.lookup("home/city").history],
            "answers": [view.suggest(question).answer for question in QUESTIONS],
        }
        for name, view in views.items()
    }
    return json.loads(json.dumps(found, default=str))
