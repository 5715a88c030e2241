"""The office task in rooms that MiniWorld and MuJoCo render: `--env gym:rooms:NAME-v0`, for a name in ROOMS."""

import gymnasium

from rooms.catalog import ROOMS

for name in ROOMS:
    gymnasium.register(f"{name}-v0", "rooms.environment:RoomEnv", kwargs={"name": name})
