"""An independent model of keyed memory, written from the documented rules.

It keeps a dict and a clock, and shares no code with the package.
"""

from dataclasses import dataclass, field

CRITICAL = 0.7


@dataclass
class Value:
    key: str
    text: str
    importance: float
    dies: float
    born: int
    touched: int
    reads: int = 0
    end: str | None = None
    pushed_out_by: str | None = None


@dataclass
class Model:
    capacity: int
    policy: str
    long_term: bool
    now: float = 0.0
    ticks: int = 0
    last: dict = field(default_factory=dict)
    written: dict = field(default_factory=dict)
    ever_forgotten: set = field(default_factory=set)

    def wait(self, seconds):
        self.now += seconds
        for value in self.last.values():
            if value.end is None and value.dies <= self.now:
                value.end = "expired"

    def write(self, key, text, importance, ttl=None):
        self.ticks += 1
        dies = float("inf") if ttl is None else self.now + ttl
        new = self.last[key] = Value(key, text, importance, dies, self.ticks, self.ticks)
        self.written.setdefault(key, {})[text] = importance
        self.wait(0)
        crowd = [value for value in self.last.values() if self._takes_room(value)]
        if len(crowd) > self.capacity:
            victim = min((value for value in crowd if value is not new), key=self._worth)
            victim.end, victim.pushed_out_by = "evicted", key

    def _takes_room(self, value):
        return value.end is None and not (self.long_term and value.importance >= CRITICAL)

    def _worth(self, value):
        return {
            "fifo": (value.born,),
            "lru": (value.touched,),
            "lfu": (value.reads, value.touched),
            "importance": (value.importance, value.touched),
        }[self.policy]

    def forget(self, key):
        self.last[key].end = "forgotten"
        self.written[key] = {}
        self.ever_forgotten.add(key)

    def lookup(self, key):
        """The value and the status."""
        value = self.last.get(key)
        if value is None or value.end:
            return None, value.end if value else "never_written"
        self.ticks += 1
        value.reads, value.touched = value.reads + 1, self.ticks
        return value.text, "found"

    def diagnose(self, key, expected, said):
        """The cause, whether it is critical, and the value that was overwritten."""
        value, known = self.last.get(key), self.written.get(key, {})
        claimed = [claim for claim in (said, expected) if claim is not None]
        at_stake, old = value.importance if value else 0, None
        if said is not None and said not in known and key not in self.ever_forgotten:
            cause = "hallucinated"
        elif value is None or value.end:
            cause = value.end if value else "never_written"
        elif any(claim not in known for claim in claimed):
            cause = "forgotten" if key in self.ever_forgotten else "never_written"
        elif stale := [claim for claim in claimed if claim != value.text]:
            cause, old, at_stake = "overwritten", stale[0], max(at_stake, known[stale[0]])
        else:
            cause = "passed"
        return cause, cause != "passed" and at_stake >= CRITICAL, old
