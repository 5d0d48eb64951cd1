"""What a scenario file is written with."""

from backbench.authoring.checks import check, expect, expect_facts, mentions
from backbench.authoring.developments import chat_arrives, event, interruption, mail_arrives
from backbench.authoring.world import World
from recovery.actions import Ask, Finish

__all__ = [
    "Ask",
    "Finish",
    "World",
    "chat_arrives",
    "check",
    "event",
    "expect",
    "expect_facts",
    "interruption",
    "mail_arrives",
    "mentions",
]
