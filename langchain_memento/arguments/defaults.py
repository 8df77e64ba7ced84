"""The defaults that the front door and the adapters share."""

K = 4
MIN_CONFIDENCE = 0.2
MAX_TOKENS = 2000
IMPORTANCE = 0.5
