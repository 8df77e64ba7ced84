"""The defaults that the front door and the adapters share."""

DEFAULT_K = 4
DEFAULT_MIN_CONFIDENCE = 0.2
DEFAULT_MAX_TOKENS = 2000
DEFAULT_IMPORTANCE = 0.5
