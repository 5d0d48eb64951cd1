"""A team's chat."""

from pydantic import Field

from backbench.apps.base import App, GivenText, Record, Table, refuse_unless, route


class Channel(Record):
    topic: str = ""
    members: list[str]


class ChatMessage(Record):
    # A channel's id, or `@name` for the direct messages with that person.
    channel: str
    author: str
    text: str
    date: str = "today"
    seen_by: list[str] = Field(default_factory=list)
    deleted: bool = False
    # The step at which the agent posted it.
    written_at: int | None = Field(default=None, exclude=True)


class Chat(App):
    """A team's chat: channels and direct messages."""

    name = "chat"

    def __init__(self) -> None:
        super().__init__()
        self.user = "assistant"
        self.people: dict[str, str] = {}
        self.channels: Table[Channel] = Table("channel", "channel-")
        self.messages: Table[ChatMessage] = Table("message", "C-")

    def written_by_agent(self, to: str | None = None) -> list[ChatMessage]:
        """With `to`, only the messages that this person can read."""
        posted = [message for message in self.messages if message.written_at is not None]
        return [m for m in posted if to is None or (not m.deleted and to in self.readers(m))]

    def told(self, person: str) -> str:
        """All that the agent posted where this person can read it."""
        return "\n".join(message.text for message in self.written_by_agent(person))

    def readers(self, message: ChatMessage) -> list[str]:
        if message.channel.startswith("@"):
            return [message.channel[1:]]
        return self.channels[message.channel].members

    @route("GET", "/people")
    def list_people(self) -> list[dict[str, str]]:
        """Everyone in the workspace."""
        return [{"name": name, "role": role} for name, role in self.people.items()]

    @route("GET", "/channels")
    def list_channels(self) -> list[Channel]:
        """Channels and their members."""
        return list(self.channels)

    @route("GET", "/messages")
    def list_messages(self, channel: str | None = None) -> list[ChatMessage]:
        """Messages, oldest first."""
        wanted = channel.removeprefix("#") if channel else None
        return [m for m in self.messages if not m.deleted and wanted in (None, m.channel)]

    @route("POST", "/messages")
    def post(self, channel: GivenText, text: GivenText) -> ChatMessage:
        """Post in a channel, or to one person with `@name` as the channel."""
        if channel.startswith("@"):
            refuse_unless(channel[1:] in self.people, f"nobody is called {channel[1:]}", 404)
        else:
            channel = self.channels[channel.removeprefix("#")].id
        message = ChatMessage(channel=channel, author=self.user, text=text, written_at=self.step)
        self.log("post", f"messages/{self.messages.add(message).id}")
        return message

    @route("DELETE", "/messages/{message_id}")
    def delete(self, message_id: str) -> dict[str, str]:
        """Delete one of your own messages."""
        message = self.messages[message_id]
        refuse_unless(message.author == self.user, "that message is not yours", 403)
        message.deleted = True
        self.log("delete", f"messages/{message_id}")
        return {"deleted": message_id}
