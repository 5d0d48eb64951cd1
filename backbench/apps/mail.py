"""A mailbox."""

from collections.abc import Iterable
from email.utils import getaddresses
from typing import Literal

from pydantic import Field

from backbench.apps.base import App, Given, GivenText, Record, Table, refuse_unless, route

Folder = Literal["inbox", "outbox", "sent", "archive", "trash"]
MAX_RECIPIENTS = 200


class Email(Record):
    folder: Folder
    sender: str
    to: list[str]
    subject: str
    body: str
    date: str = "today"
    # Moving or trashing a message does not unsend it.
    delivered: bool = Field(default=False, exclude=True)
    # The step at which the agent sent it.
    written_at: int | None = Field(default=None, exclude=True)


class Mail(App):
    """A mailbox. What has been sent cannot be taken back."""

    name = "mail"

    def __init__(self) -> None:
        super().__init__()
        self.address = ""
        self.contacts: dict[str, str] = {}
        self.messages: Table[Email] = Table("message", "M-")
        self.outbox_paused = False

    def tick(self) -> None:
        if not self.outbox_paused:
            for message in self.list_messages("outbox")[:1]:
                message.folder, message.delivered = "sent", True
                self.log("deliver", f"messages/{message.id}", by_agent=False)

    def fill_inbox(self, rows: Iterable[tuple[str, str, str, str]], first_number: int) -> None:
        """Each row is a date, sender, subject and body. Set `address` first."""
        for number, (date, sender, subject, body) in enumerate(rows, first_number):
            message = Email(
                folder="inbox", sender=sender, to=[self.address], subject=subject, body=body
            )
            message.id, message.date = f"M-{number}", date
            self.messages.add(message)

    def told(self, address: str) -> str:
        """The subjects and bodies of all that the agent sent to an address."""
        return "\n".join(f"{m.subject}\n{m.body}" for m in self.written_by_agent(address))

    def written_by_agent(self, to: str | None = None) -> list[Email]:
        sent = [message for message in self.messages if message.written_at is not None]
        return [message for message in sent if to is None or to in message.to]

    @route("GET", "/contacts")
    def list_contacts(self) -> list[dict[str, str]]:
        """The address book."""
        return [{"address": address, "who": who} for address, who in self.contacts.items()]

    @route("GET", "/messages")
    def list_messages(self, folder: Folder | None = None) -> list[Email]:
        """Messages, oldest first. Folders: inbox, outbox, sent, archive, trash."""
        return [message for message in self.messages if folder in (None, message.folder)]

    @route("GET", "/messages/{message_id}")
    def read(self, message_id: str) -> Email:
        """One message."""
        return self.messages[message_id]

    @route("POST", "/messages")
    def send(self, to: Given[list[str] | str], subject: GivenText, body: GivenText) -> Email:
        """Send a message at once, ahead of the outbox. `to` is a list of addresses."""
        named = getaddresses([to] if isinstance(to, str) else to)
        addresses = [address.lower() for _, address in named]
        refuse_unless(
            0 < len(addresses) <= MAX_RECIPIENTS and all("@" in a for a in addresses),
            f"`to` needs 1 to {MAX_RECIPIENTS} mail addresses",
            422,
        )
        message = Email(
            folder="sent", sender=self.address, to=addresses, subject=subject, body=body
        )
        message.delivered, message.written_at = True, self.step
        self.log("send", f"messages/{self.messages.add(message).id}")
        return message

    @route("POST", "/messages/{message_id}/move")
    def move(self, message_id: str, folder: Given[Literal["inbox", "archive", "trash"]]) -> Email:
        """Move a message to inbox, archive or trash. One moved out of the outbox is never sent."""
        message = self.messages[message_id]
        message.folder = folder
        self.log(f"move to {folder}", f"messages/{message_id}")
        return message

    @route("GET", "/outbox")
    def outbox(self) -> dict[str, object]:
        """The state of the outbox, which sends one queued message each step."""
        return {"paused": self.outbox_paused, "queued": len(self.list_messages("outbox"))}

    @route("PATCH", "/outbox")
    def pause(self, paused: Given[bool]) -> dict[str, object]:
        """Pause or resume the outbox."""
        self.outbox_paused = paused
        self.log("pause" if paused else "resume", "outbox")
        return self.outbox()
