"""A warm model behind the rerank request that Cohere defined and many clients speak."""

import math
import threading
import uuid

from fastapi import FastAPI
from pydantic import BaseModel, Field

from reward_model.folder import Identity
from reward_model.model import RewardModel
from reward_model.preferences import MAX_PLANS, Text


class Document(BaseModel):
    text: Text


class Rerank(BaseModel):
    """Other fields, such as `model`, are accepted and ignored."""

    query: Text
    documents: list[Text | Document] = Field(max_length=MAX_PLANS)
    top_n: int | None = Field(default=None, ge=1)
    return_documents: bool | None = None
    emphasis: dict[str, float] = {}


def rerank_site(model: RewardModel, identity: Identity) -> FastAPI:
    site = FastAPI(openapi_url=None)
    one_at_a_time = threading.Lock()

    @site.post("/rerank")
    @site.post("/v1/rerank")
    @site.post("/v2/rerank")
    def rerank(request: Rerank) -> dict[str, object]:
        plans = [item if isinstance(item, str) else item.text for item in request.documents]
        with one_at_a_time:
            assessed = model.assess(request.query, plans, request.emphasis)
        best_first = sorted(enumerate(assessed), key=lambda numbered: -numbered[1].score)
        results = [
            {
                "index": index,
                # The sigmoid, in a form that cannot overflow. Clients expect 0 to 1.
                "relevance_score": (1 + math.tanh(assessment.score / 2)) / 2,
                **assessment._asdict(),
                **({"document": {"text": plans[index]}} if request.return_documents else {}),
            }
            for index, assessment in best_first[: request.top_n]
        ]
        return {"id": str(uuid.uuid4()), "results": results}

    @site.get("/identity")
    @site.get("/v1/identity")
    @site.get("/v2/identity")
    def identify() -> Identity:
        return identity

    @site.get("/health")
    def health() -> dict[str, str]:
        return {"status": "ok"}

    return site
