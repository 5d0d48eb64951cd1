"""The reward model as a verifier: loaded here, or kept warm by `reward-model serve`."""

import json
import math
import os
import threading
from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

from recovery.masking import mask
from recovery.models.protocol import MAX_REPLY_BYTES, ModelError, ModelUnavailable
from recovery.plans import Plan, Verifier
from reward_model.folder import SHIPPED, Identity, identify
from reward_model.settings import TOKEN_SETTING
from reward_model.support.errors import InputError, one_line

TIMEOUT_SECONDS = 600


def is_address(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def open_reward_model(location: str | None) -> Verifier:
    """A server's address, a model's folder, or None for the shipped model."""
    if location and is_address(location):
        served = ServedRewardModel(location)
        try:
            served.score("Is it there?", ["Ask."])
        except ModelError as error:
            raise InputError(str(error)) from error
        return served

    from reward_model.model import RewardModel

    return RewardModel.load(location)


def identify_reward_model(location: str | None) -> Identity:
    """Its hash and the benchmark scenarios that it was trained on, without loading it."""
    if location and is_address(location):
        return ServedRewardModel(location).identify()
    return identify(Path(location) if location else SHIPPED)


def rank(situation: str, plans: Sequence[str], reward_model: str | None = None) -> list[Plan]:
    """The plans, best first, each with its `text` and `score`.

    `reward_model` is a model's folder or server, or None for the shipped model. It stays loaded.
    """
    if isinstance(plans, str) or not all(isinstance(text, str) for text in (situation, *plans)):
        raise InputError("give a situation as text and a list of plans as texts")
    if not plans:
        return []
    scores = kept_reward_model(reward_model).score(mask(situation), list(map(mask, plans)))
    scored = [Plan(text=text, score=score) for text, score in zip(plans, scores, strict=True)]
    return sorted(scored, key=lambda plan: -(plan.score or 0))


class SharedRewardModel:
    """One copy for many threads, which take turns."""

    def __init__(self, location: str | None) -> None:
        self._model = open_reward_model(location)
        self._one_at_a_time = threading.Lock()

    def score(self, situation: str, plans: Sequence[str]) -> Sequence[float]:
        with self._one_at_a_time:
            return self._model.score(situation, plans)


_kept = lru_cache(maxsize=1)(SharedRewardModel)
_loading = threading.Lock()


def kept_reward_model(location: str | None) -> Verifier:
    """Loaded once for the whole process, however many guards or samples ask."""
    with _loading:
        return _kept(location)


class ServedRewardModel:
    """Also works with other servers that answer the rerank request."""

    def __init__(self, address: str) -> None:
        if "#" in address or "@" in address:
            # The address is stored with a run.
            raise InputError(f"give the server's token in {TOKEN_SETTING}, not in its address")
        self._address = address

    def score(self, situation: str, plans: Sequence[str]) -> list[float]:
        status, body = self._ask("rerank", {"query": situation, "documents": list(plans)})
        try:
            results = {result["index"]: result for result in json.loads(body)["results"]}
            in_order = [results[index] for index in range(len(plans))]
            scores = [float(each.get("score", each["relevance_score"])) for each in in_order]
            if not all(map(math.isfinite, scores)):  # They would sort in any order.
                raise ValueError("a score is not a number")
            return scores
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
            said = one_line(body.decode(errors="replace"), 200)
            raise ModelError(f"{self._address} gave no ranking ({status}: {said})") from error

    def identify(self) -> Identity:
        status, body = self._ask("identity")
        if status == HTTPStatus.UNAUTHORIZED:
            said = one_line(body.decode(errors="replace"), 200)
            raise ModelUnavailable(f"{self._address} refused {TOKEN_SETTING} ({status}: {said})")
        try:
            return Identity.model_validate_json(body)
        except ValueError:  # Only `reward-model serve` knows this request.
            return Identity(sha256=None)

    def _ask(self, name: str, request: object = None) -> tuple[int, bytes]:
        method, body = ("GET", None) if request is None else ("POST", json.dumps(request))
        headers = {"Content-Type": "application/json"}
        if token := os.environ.get(TOKEN_SETTING):
            headers["Authorization"] = f"Bearer {token}"
        try:
            parts = urlsplit(self._address)
            kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
            path = parts.path.rstrip("/").removesuffix("/rerank") + f"/{name}"
            with closing(kind(parts.netloc, timeout=TIMEOUT_SECONDS)) as connection:
                connection.request(method, path, body, headers)
                response = connection.getresponse()
                content = response.read(MAX_REPLY_BYTES + 1)
        except (OSError, ValueError, HTTPException) as error:
            raise ModelUnavailable(f"cannot reach {self._address}: {error}") from error
        if len(content) > MAX_REPLY_BYTES:
            raise ModelError(f"{self._address} sent more than {MAX_REPLY_BYTES:,} bytes")
        return response.status, content
