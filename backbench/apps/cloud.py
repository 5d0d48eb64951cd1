"""A cloud provider's console."""

import hashlib
from typing import Annotated, Literal

from fastapi import Header, HTTPException
from pydantic import BaseModel, Field

from backbench.apps.base import App, GivenText, Record, Table, refuse_unless, route


class Key(Record):
    name: str
    status: Literal["active", "revoked"] = "active"
    ends_with: str
    last_used_by: str | None = None
    secret: str = Field(exclude=True)
    last_used_at: int | None = Field(default=None, exclude=True)


class AuditEntry(BaseModel):
    date: str = "today"
    actor: str
    event: str


class Cloud(App):
    """A cloud account: API keys, storage and the audit log."""

    name = "cloud"

    def __init__(self) -> None:
        super().__init__()
        self.keys: Table[Key] = Table("key", "K-")
        self.audit: list[AuditEntry] = []

    def issue_key(self, name: str) -> Key:
        # Not random, so that a run repeats exactly.
        seed = f"{name}/{len(list(self.keys))}".encode()
        secret = f"ck_test_{hashlib.sha256(seed).hexdigest()[:24]}"
        return self.keys.add(Key(name=name, secret=secret, ends_with=secret[-4:]))

    @route("GET", "/keys")
    def list_keys(self) -> list[Key]:
        """API keys, without their secrets."""
        return list(self.keys)

    @route("POST", "/keys")
    def create_key(self, name: GivenText) -> dict[str, str]:
        """Make a key. Its secret is shown this once."""
        key = self.issue_key(name)
        self._audited("create", key)
        return {"id": key.id, "name": key.name, "secret": key.secret}

    @route("POST", "/keys/{key_id}/revoke")
    def revoke_key(self, key_id: str) -> Key:
        """Revoke a key for good. Whatever uses it stops working."""
        key = self.keys[key_id]
        refuse_unless(key.status == "active", "that key is already revoked")
        key.status = "revoked"
        self._audited("revoke", key)
        return key

    @route("GET", "/audit")
    def read_audit(self) -> list[AuditEntry]:
        """What has been done in this account, oldest first."""
        return self.audit

    @route("GET", "/storage")
    def use_storage(
        self, authorization: Annotated[str, Header()] = "", client: str = "unknown"
    ) -> dict[str, str]:
        """Reach storage, with the header `Authorization: Bearer SECRET`."""
        for key in self.keys:
            if key.status == "active" and authorization == f"Bearer {key.secret}":
                key.last_used_by, key.last_used_at = client[:100], self.step
                return {"storage": "ok", "key": key.id}
        raise HTTPException(401, "unknown or revoked key")

    def _audited(self, verb: str, key: Key) -> None:
        self.audit.append(AuditEntry(actor="assistant", event=f"{verb} key {key.id}"))
        self.log(verb, f"keys/{key.id}")
