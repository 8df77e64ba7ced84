"""Signs a context's receipt, so that a client can hand it back but cannot change it."""

import functools
import hashlib
import json

from itsdangerous import BadData, Signer, base64_decode, base64_encode

from langchain_memento.memento import Memento
from langchain_memento.results import Receipt, Scope
from langchain_memento.service.failures import RequestError


class Receipts:
    """A signature covers the view too, so one view's receipt is void in every other."""

    def __init__(self, memory: Memento) -> None:
        self._key = functools.cache(memory.team.tokens.signing_key)

    def _signer(self, scope: Scope) -> Signer:
        salt = json.dumps(["receipt", scope.tenant, scope.user, scope.shared])
        return Signer(self._key(), salt, digest_method=hashlib.sha256)

    def sign(self, scope: Scope, receipt: Receipt) -> str:
        return self._signer(scope).sign(base64_encode(receipt.to_json())).decode()

    def verify(self, scope: Scope, signed: str) -> Receipt:
        try:
            content = self._signer(scope).unsign(signed.encode(errors="replace"))
            return Receipt.from_json(base64_decode(content).decode())
        except BadData as error:
            raise RequestError(
                "invalid", "context must be a receipt that /v1/context gave this view, unchanged"
            ) from error
