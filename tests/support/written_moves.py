"""What an agent that acts by text makes of one reply."""

from recovery.agent.reading import Reader


def read_move(reply, tools=("shell",)):
    return Reader(tools, "text", looking=False).read(reply).wishes[0].move
