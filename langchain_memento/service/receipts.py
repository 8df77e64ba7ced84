"""Signs a context's receipt, so that a client can hand it back but cannot change it."""

import functools
import hashlib
import json
from dataclasses import astuple

from itsdangerous import BadData, URLSafeSerializer

from langchain_memento.memento import Memento
from langchain_memento.results import Receipt, Scope
from langchain_memento.service.failures import RequestError


class Receipts:
    """A signature covers the view too, so one view's receipt is void in every other."""

    def __init__(self, memory: Memento) -> None:
        self._key = functools.cache(memory.team.tokens.signing_key)

    def _serializer(self, scope: Scope) -> URLSafeSerializer:
        salt = json.dumps(["receipt", *astuple(scope)])
        return URLSafeSerializer(self._key(), salt, signer_kwargs={"digest_method": hashlib.sha256})

    def sign(self, scope: Scope, receipt: Receipt) -> str:
        return self._serializer(scope).dumps(receipt.to_json())

    def verify(self, scope: Scope, signed: str) -> Receipt:
        try:
            return Receipt.from_json(self._serializer(scope).loads(signed.encode(errors="replace")))
        except BadData as error:
            raise RequestError(
                "invalid", "context must be a receipt that /v1/context gave this view, unchanged"
            ) from error
