"""The front door. It holds a scope, and only delegates."""

import asyncio
import copy
import os
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, Self, TypeVar, Unpack

from langchain_core.embeddings import Embeddings
from pydantic import BaseModel

from langchain_memento.arguments import checks, defaults
from langchain_memento.arguments.retention import Retention
from langchain_memento.audit import diagnose_key, diagnose_query, log, prompts
from langchain_memento.engine.engine import Engine, Reranker, Settings
from langchain_memento.errors import InvalidTypeError, InvalidValueError
from langchain_memento.models.verifier import Verifier
from langchain_memento.recall import facts
from langchain_memento.recall.context import Layout
from langchain_memento.recall.prompt import Wording, estimate_tokens
from langchain_memento.recall.recaller import Recaller
from langchain_memento.results import (
    Blame,
    Consolidated,
    Context,
    Diagnosis,
    Event,
    Flushed,
    Lookup,
    Recalled,
    Receipt,
    Record,
    Reflected,
    Rehearsed,
    Scope,
    Stats,
    Suggestion,
)
from langchain_memento.store.rows import Rating
from langchain_memento.team.team import Team
from langchain_memento.transfer import reembed
from langchain_memento.upkeep import lessons, scheduler
from langchain_memento.upkeep import settings as upkeep_settings
from langchain_memento.upkeep.settings import AutoUpkeep
from langchain_memento.writing import drafts, editing, ratings, sharing, writer
from langchain_memento.writing.drafts import RecordOptions, WriteOptions
from langchain_memento.writing.redaction import Redaction, Redactor

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

P = ParamSpec("P")
R = TypeVar("R")
Source = Literal["staff", "person", "judge"]


def _twin(
    method: Callable[Concatenate["Memento", P], R],
) -> Callable[Concatenate["Memento", P], Coroutine[Any, Any, R]]:
    async def twin(self: "Memento", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await asyncio.to_thread(method, self, *args, **kwargs)

    twin.__doc__ = f"`{method.__name__}`, in a worker thread."
    return twin


class Memento:
    """A memory of turns and rated cases, safe across threads and processes.

    Args:
        location: A SQLite file, made if missing, or a `postgresql://` URL. With none, nothing
            is kept on disk.
        embeddings: Any LangChain `Embeddings`; by default, a local model for the `languages`.
        languages: Codes such as `["de", "en"]`, which a new memory stores. English by default.
        llm: Any chat model. Only `reflect`, `rehearse` and `flush` use it.
        window: How many of a session's last exchanges `context` gives as messages.
        retention: What each view keeps; everything, by default.
        topics: The profile's topics for `flush`, as names or with their sub-topics.
        auto_upkeep: When to reflect, rehearse, flush and consolidate unasked; never, by default.
        half_life: How fast a turn's small bonus for being recent fades; `None` gives none.
        importance_weight: What a turn's score gains from importance 0 to importance 1.
        reranker: Scores `(query, texts)` as logits to reorder turns, as `LocalReranker` does.
        wording: The text around what `context` recalls.
        count_tokens: Measures text for `context`'s budget. The default estimates high.
        verifier: Takes a second look at the best cases, as `LocalVerifier` does. From `(query,
            texts)`, it gives the probability that each stored question asks the same.
        redactor: Takes personal details out of a text, for the review queue and `publish`.
    """

    def __init__(
        self,
        location: str | os.PathLike[str] | None = None,
        *,
        embeddings: Embeddings | None = None,
        languages: Sequence[str] | None = None,
        llm: "BaseChatModel | None" = None,
        window: int = 3,
        retention: Retention | None = None,
        topics: Mapping[str, Iterable[str]] | Iterable[str] | None = None,
        auto_upkeep: AutoUpkeep | None = None,
        half_life: timedelta | float | None = timedelta(days=30),
        importance_weight: float = 1.0,
        reranker: Reranker | None = None,
        wording: Wording | None = None,
        count_tokens: Callable[[str], int] = estimate_tokens,
        verifier: Verifier | None = None,
        redactor: Redactor | None = None,
    ) -> None:
        if not callable(count_tokens):
            raise InvalidTypeError("count_tokens must be callable: a function from text to a count")
        for name, function in {"reranker": reranker, "verifier": verifier}.items():
            if function is not None and not callable(function):
                raise InvalidTypeError(f"{name} must be callable, as Local{name.title()}() is")
        checks.instance("wording", wording, Wording)
        checks.instance("retention", retention, Retention)
        scheduler.check(llm, auto_upkeep)
        profile_topics = upkeep_settings.topics(topics)
        settings = Settings(
            window=checks.count("window", window),
            half_life=None if half_life is None else checks.duration("half_life", half_life),
            importance_weight=checks.weight("importance_weight", importance_weight),
            reranker=reranker,
            retention=retention or Retention(),
            verifier=verifier,
            languages=checks.languages(languages),
        )
        self._redaction = Redaction(redactor)
        self._layout = Layout(wording or Wording(), count_tokens)
        self._engine = Engine(location, embeddings, settings)
        self._scheduler = scheduler.Scheduler(self._engine, llm, profile_topics, auto_upkeep)
        self._scope = Scope()

    def for_user(self, id: str) -> Self:
        """One user's view within this tenant."""
        return self._view(Scope(self._scope.tenant, checks.name("the user id", id)))

    def for_tenant(self, id: str) -> Self:
        """The root view of a tenant. Tenants share nothing."""
        return self._view(Scope(checks.name("the tenant id", id)))

    @property
    def shared(self) -> Self:
        """The view whose cases every user of this tenant sees."""
        return self._view(self._scope.shared_view)

    @property
    def scope(self) -> Scope:
        """The tenant and the user that this view belongs to."""
        return self._scope

    @property
    def team(self) -> Team:
        """What concerns all users of this tenant. Only the tenant's root view has it."""
        return Team(self._engine, self._scope, self._redaction)

    def _view(self, scope: Scope) -> Self:
        view = copy.copy(self)
        view._scope = scope
        return view

    @property
    def _writer(self) -> writer.Writer:
        return writer.Writer(self._engine, self._scope)

    @property
    def _recaller(self) -> Recaller:
        return Recaller(self._engine, self._scope)

    def record(
        self,
        input: str,
        output: str,
        *,
        session_id: str = "default",
        steps: Sequence[Any] | None = None,
        context: Context | Receipt | None = None,
        conversation: bool = True,
        **options: Unpack[WriteOptions],
    ) -> str:
        """Store an exchange as two turns and an unrated case, and return the case's id.

        `steps` are an agent's tool calls, as JSON. `context` is what memory showed the model, or
        its `receipt`. If the view was erased since, this stores nothing and raises `ErasedError`.
        With `conversation=False` it stands alone, and no turns are stored.
        """
        session = checks.name("session_id", session_id)
        case = drafts.unrated_case(input, output, steps, session, options)
        turns = drafts.turns_of(case) if checks.flag("conversation", conversation) else []
        return self._writer.record(case, turns, context)

    def feedback(
        self,
        id: str,
        reward: float,
        *,
        correction: str | Mapping[str, Any] | BaseModel | None = None,
        steps: Sequence[Any] | None = None,
        note: str | None = None,
        at: datetime | str | None = None,
        source: Source = "person",
    ) -> None:
        """Rate a case from 0 (bad) to 1 (good). A `correction` is a good answer to its input.

        A correction of some fields is merged into a structured output. `steps` correct a plan. A
        `note` becomes a lesson.

        A later rating replaces an earlier one, but a bare rating leaves a correction standing.
        Staff outrank a person, who outranks a judge. A lower source never replaces a higher one.
        """
        rating = Rating(
            checks.now() if at is None else checks.moment(at),
            checks.reward(reward),
            note=checks.optional_text("note", note),
            source=checks.source(source),
        )
        ratings.rate(self._engine, self._scope, id, rating, correction, steps)

    def unrate(self, id: str, *, source: Source = "person") -> None:
        """Take back one source's rating of a case, with its correction and note."""
        ratings.unrate(self._engine, self._scope, id, checks.source(source))

    def publish(
        self,
        id: str,
        *,
        input: str | None = None,
        output: str | None = None,
        redact: bool = False,
        source: Source = "person",
        **options: Unpack[RecordOptions],
    ) -> str:
        """Copy one of this view's cases to `shared`, and return the copy's id.

        The copy goes when its source does, unless both texts were reworded. With `redact`,
        personal details become placeholders.
        """
        redaction = self._redaction if checks.flag("redact", redact) else None
        changes = sharing.Changes(input, output, checks.source(source), redaction)
        return self._writer.publish(id, changes, options)

    def add_case(
        self,
        input: str,
        output: str,
        *,
        reward: float = 1.0,
        steps: Sequence[Any] | None = None,
        source: Source = "person",
        phrasings: Sequence[str] | None = None,
        **options: Unpack[WriteOptions],
    ) -> str:
        """Store a case whose outcome is known. `phrasings` are other ways to ask its question."""
        fields = {"input": input, "output": output, "reward": reward, "steps": steps, **options}
        return self._writer.add_case(drafts.case({**fields, "phrasings": phrasings}, source))

    def edit(
        self,
        id: str,
        *,
        input: str | None = None,
        output: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        phrasings: Sequence[str] | None = None,
    ) -> list[str]:
        """Change one of this view's cases. It keeps its id, its source and its history.

        What is given replaces what the case had, and `output` becomes its good answer. Returns the
        ids of the view's other cases that still have the old answer, word for word.
        """
        changes = editing.Edit(input, output, metadata, phrasings)
        return editing.edit(self._engine, self._scope, id, changes)

    def add_cases(
        self, cases: Iterable[Mapping[str, Any]], *, source: Source = "person"
    ) -> list[str]:
        """Store all or none. Each dict has `add_case`'s arguments, and may have a `correction`.

        It waits for a refit of the ranking that is due, even if it is given no cases.
        """
        return self._writer.add_cases(
            drafts.batch(partial(drafts.case, source=checks.source(source)), cases)
        )

    def add_turn(
        self,
        text: str,
        *,
        speaker: str = "user",
        session_id: str = "default",
        **options: Unpack[WriteOptions],
    ) -> str:
        """Store one thing that was said."""
        fields = {"text": text, "speaker": speaker, "session_id": session_id, **options}
        return self._writer.add([drafts.turn(fields)], "add_turn")[0]

    def add_turns(self, turns: Iterable[Mapping[str, Any]]) -> list[str]:
        """Store all or none, in order. Each dict has `add_turn`'s arguments."""
        return self._writer.add(drafts.batch(drafts.turn, turns), "add_turn")

    def remember(self, key: str, value: Any, **options: Unpack[WriteOptions]) -> str:
        """Store a fact, as text or JSON. It supersedes the key's value, which stays as history."""
        return self._writer.remember(drafts.fact(key, value, options), options)

    def add_record(self, kind: str, text: str, **options: Unpack[WriteOptions]) -> str:
        """Store a `"lesson"`, an `"event"`, or a record of a kind of your own."""
        return self._writer.add([drafts.note(kind, text, options)], "add_record")[0]

    def set_rule(self, key: str, text: str, *, metadata: Mapping[str, Any] | None = None) -> str:
        """Store a standing instruction for this view's prompts, in place of the key's last one.

        A rule with no `metadata` passes every filter.
        """
        return self._writer.set_rule(key, text, metadata)

    def rules(self) -> list[Record]:
        """This view's own rules, in order of key."""
        return self._recaller.rules()

    def remove_rule(self, key: str) -> None:
        """Remove a rule, with its earlier wordings."""
        self._writer.remove_rule(key)

    def lookup(self, key: str) -> Lookup:
        """A fact's value, or why there is none."""
        return facts.lookup(self._engine, self._scope, key)

    def recall(
        self,
        query: str,
        *,
        kind: str | None = None,
        k: int = 5,
        filter: Mapping[str, Any] | None = None,
        session_id: str | None = None,
    ) -> list[Recalled]:
        """Facts, events, lessons and your own kinds that fit, best first."""
        return self._recaller.notes(query, session_id, filter, kind, k)

    def recall_cases(
        self,
        query: str,
        *,
        k: int = defaults.K,
        min_confidence: float = defaults.MIN_CONFIDENCE,
        filter: Mapping[str, Any] | None = None,
        session_id: str | None = None,
    ) -> list[Recalled]:
        """Good cases to follow, best first, one for each answer. Empty when nothing fits.

        `filter` keeps the records whose metadata has these values. `session_id` never
        filters: it tells what a follow-up refers to.
        """
        return self._recaller.cases(query, session_id, filter, k, min_confidence)

    def recall_turns(
        self,
        query: str,
        *,
        k: int = 5,
        filter: Mapping[str, Any] | None = None,
        session_id: str | None = None,
    ) -> list[Recalled]:
        """Past turns of any session, as they were said, best first."""
        return self._recaller.turns(query, session_id, filter, k)

    def suggest(
        self,
        query: str,
        *,
        prior: Mapping[str, float] | None = None,
        min_confidence: float = defaults.MIN_CONFIDENCE,
        filter: Mapping[str, Any] | None = None,
        session_id: str | None = None,
    ) -> Suggestion:
        """The one best answer, with no model call.

        `prior` maps a frozen model's answers to its probabilities. With one, memory falls
        back to it and never abstains.
        """
        return self._recaller.suggestion(query, session_id, filter, prior, min_confidence)

    def context(
        self,
        query: str,
        *,
        session_id: str | None = "default",
        max_tokens: int = defaults.MAX_TOKENS,
        k: int = defaults.K,
        min_confidence: float | None = None,
        filter: Mapping[str, Any] | None = None,
        conversation: bool = True,
    ) -> Context:
        """All that a prompt should get. `max_tokens` covers the text and the window together.

        With no `min_confidence`, a query on the subject of any good case gets the best `k`, for
        the model to choose from. Give a small model 0.2, and `Wording.for_small_models()`.
        With `conversation=False` the query stands alone, and gets no window and no past turns.
        """
        request = self._recaller.request(
            query, session_id, filter, k, min_confidence, self._layout, max_tokens, conversation
        )
        return self._recaller.context(request)

    arecord = _twin(record)
    afeedback = _twin(feedback)
    arecall_cases = _twin(recall_cases)
    arecall_turns = _twin(recall_turns)
    asuggest = _twin(suggest)
    acontext = _twin(context)

    def reflect(
        self,
        *,
        session_id: str | None = None,
        everyone: bool = False,
        skip_unreadable: bool = False,
    ) -> Reflected:
        """Have the chat model draw ratings, lessons and wishes from this view's new turns.

        `everyone`, on a root view, covers its tenant. A conversation for which the model's reply
        cannot be read stays unread, and is an error once the others are done, unless it is skipped.
        """
        return self._scheduler.reflect(self._scope, session_id, everyone, skip_unreadable)

    def rehearse(
        self, *, dry_run: bool = False, progress: Callable[[int, int], object] | None = None
    ) -> Rehearsed:
        """Have the chat model write phrasings for this view's good cases that have few.

        A root view covers the shared cases too.
        `progress` gets the calls that are done, and those that are planned.
        """
        return self._scheduler.rehearse(self._scope, dry_run, progress)

    def flush(self, *, skip_unreadable: bool = False) -> Flushed:
        """Have the chat model turn this view's pending turns into its profile and timeline.

        A turn for which the model's reply cannot be read stays pending, and is an error once the
        others are done, unless it is skipped.
        """
        return self._scheduler.flush(self._scope, skip_unreadable)

    def learn(self) -> list[Record]:
        """Turn this view's repeated successes into lessons; returns the new ones, notes' too."""
        return lessons.learn(self._engine, self._scope)

    def consolidate(self, *, dry_run: bool = False, keep: float | None = None) -> Consolidated:
        """Promote, decay, merge and compress this view's records, by the retention policy.

        `keep` compresses to that share now, however few and recent the records are.
        """
        return self._scheduler.consolidate(self._scope, keep, checks.flag("dry_run", dry_run))

    def profile(self) -> dict[str, dict[str, Any]]:
        """The facts whose keys read `topic/sub_topic`, by topic and sub-topic."""
        return facts.profile(self._engine, self._scope)

    def timeline(self) -> list[Record]:
        """What happened to the user, in order of date."""
        return list(self.records(kind="event"))

    def get(self, id: str) -> Record:
        """This view's record, or the shared case, of that id; `KeyError` if there is none."""
        return self._recaller.get(id)

    def records(
        self,
        *,
        kind: str | None = None,
        session_id: str | None = None,
        filter: Mapping[str, Any] | None = None,
        since: datetime | str | None = None,
    ) -> Iterator[Record]:
        """Every match among this view's own records, oldest first, from the time `since` on."""
        return self._recaller.records(kind, session_id, filter, since)

    def users(self) -> list[str]:
        """The ids of this tenant's users who have records."""
        return self._recaller.users()

    def events(
        self,
        *,
        after: int = 0,
        type: str | Iterable[str] | None = None,
        id: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        follow: bool = False,
        everyone: bool = False,
    ) -> Iterator[Event]:
        """This view's log, in order, from after a sequence number.

        `follow` waits for new events, for ever. `everyone`, on a root view, covers its tenant.
        """
        follow, everyone = checks.flag("follow", follow), checks.flag("everyone", everyone)
        wanted = log.matcher(type, id, since, until)
        return filter(wanted, log.events(self._engine, self._scope, after, follow, everyone))

    def replay(self, point: int | datetime | str) -> list[Record]:
        """The records as they stood after an event or at a time, less what was forgotten."""
        return log.replay(self._engine, self._scope, point)

    def diagnose(
        self,
        query: str | None = None,
        *,
        key: str | None = None,
        id: str | None = None,
        expected: Any = None,
        said: Any = None,
        session_id: str | None = "default",
        max_tokens: int = defaults.MAX_TOKENS,
        k: int = defaults.K,
        min_confidence: float | None = None,
        filter: Mapping[str, Any] | None = None,
        conversation: bool = True,
    ) -> Diagnosis:
        """Why a fact's `key`, or the `context` for a `query`, did not give what was `expected`.

        `said` is what an agent claimed the fact to be. `id` names the record that a query
        should have recalled. A diagnosis does not count as a use of any record.
        """
        if key is not None and query is None and id is None:
            return diagnose_key.diagnose(self._engine, self._scope, key, expected, said)
        if query is None or key is not None or said is not None:
            raise InvalidValueError(
                "diagnose takes key= (with expected= and said=), or a query (with id= or expected=)"
            )
        request = self._recaller.request(
            query, session_id, filter, k, min_confidence, self._layout, max_tokens, conversation
        )
        return diagnose_query.diagnose(self._engine, request, id, expected)

    def blame(self, id: str) -> Blame:
        """What was in a recorded answer's prompt, and the answers that were shown this record."""
        return prompts.blame(self._engine, self._scope, id)

    def stats(self) -> Stats:
        """Counts of this view's own records."""
        return self._recaller.stats()

    def clear_window(self, session_id: str = "default") -> None:
        """Start a session's window afresh. Its turns can still be recalled."""
        self._writer.clear_window(checks.name("session_id", session_id))

    def forget(self, id: str) -> None:
        """Remove a record. A recorded exchange goes whole, as its case and turns share a text."""
        self._writer.forget(id)

    def erase(self, *, everyone: bool = False) -> None:
        """Remove all that this view wrote, or the whole tenant, from the database's files."""
        self._writer.erase(everyone=everyone)

    @staticmethod
    def reembed(
        location: str | os.PathLike[str],
        embeddings: Embeddings | None = None,
        *,
        languages: Sequence[str] | None = None,
    ) -> None:
        """Move a database to another embedding model or languages. Stop its other writers first."""
        reembed.reembed(location, embeddings, checks.languages(languages))

    def close(self) -> None:
        """Finish background work and close the database, for every view."""
        self._scheduler.close()
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __deepcopy__(self, _: object) -> Self:
        return self  # a copy of a chain keeps using the one database
