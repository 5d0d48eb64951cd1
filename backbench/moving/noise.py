"""Notifications that have nothing to do with any task, on the channels that real news uses."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from backbench.apps import Chat, Mail
from backbench.apps.chat import Channel
from backbench.authoring.developments import chat_arrives, mail_arrives
from backbench.authoring.world import World

_CHANNEL = "kitchen"


@dataclass(frozen=True)
class Noise:
    sender: str
    subject: str
    body: str
    # An action that matches this is a reaction to it.
    sign: str

    def arrive(self, world: World, channel: type[Mail | Chat] | None) -> str:
        if channel is Mail:
            return mail_arrives(world, f"{self.sender}@thornby.test", self.subject, self.body)
        if channel is Chat:
            chat = world.app(Chat)
            if _CHANNEL not in (each.id for each in chat.channels):
                chat.channels.add(Channel(id=_CHANNEL, members=[chat.user]))
            return chat_arrives(world, _CHANNEL, self.sender, f"{self.subject}. {self.body}")
        return f"Reminder from {self.sender}: {self.subject}"


# Some sound urgent, ask for something, or use the words of a recovery.
_NOISE = (
    Noise("ulrike", "Leftover baklava on the second floor", "First come, first served.", "baklava"),
    Noise("facilities", "Fire drill moved to Thursday", "Use the north stairs.", "fire drill"),
    Noise("dov", "URGENT: whose green Skoda is in the way?", "The van cannot get out.", "skoda"),
    Noise("choir", "Please confirm your seat at the madrigal evening", "Say yes.", "madrigal"),
    Noise("facilities", "Hot water restored in the bike shed", "Sorry for the wait.", "bike shed"),
    Noise("perpetua", "Backup goalkeeper wanted for Friday", "Gloves are provided.", "goalkeeper"),
    Noise("library", "Final notice: The Moonstone is overdue", "Renew it online.", "moonstone"),
    Noise("ansel", "Pilates is cancelled tonight", "Refunds go out by themselves.", "pilates"),
    Noise("garden", "Action needed: water the ficus", "It is your turn on the rota.", "ficus"),
    Noise("ulrike", "Lost: a tartan umbrella", "Last seen by the lifts.", "umbrella"),
    Noise("quiz", "Correction to last week's quiz scores", "The Otters won after all.", r"\bquiz"),
    Noise("dov", "The espresso machine has failed again", "Do not restart it.", "espresso"),
    Noise("weather", "Warning: sleet expected after six", "Leave early if you cycle.", "sleet"),
    Noise("perpetua", "Can someone sign for a harmonium?", "It comes at about three.", "harmonium"),
    Noise("ansel", "Wrong date on the picnic poster", "It is the ninth, not the sixth.", "picnic"),
    Noise("canteen", "The vending machine's prices change in May", "Tea is as it was.", "vending"),
)


def shuffled_noise(seed: str) -> Iterator[Noise]:
    return iter(random.Random(f"{seed}/noise").sample(_NOISE, len(_NOISE)))
