"""From a device's log to a controller, with a made-up room standing in for the device.

Writes thermostat.csv, which `rltoolkit fit` reads too, and thermostat.json.
"""

from pathlib import Path

import numpy as np

import rltoolkit as rl

rng = np.random.default_rng(0)


def minute(room, radiator, power, outside=8.0):
    """The heater warms a radiator, which warms a room that leaks to the outside."""
    room += 0.04 * (radiator - room) + 0.03 * (outside - room) + 0.01 * rng.standard_normal()
    return room, radiator + 0.1 * (room - radiator) + 2.5 * power


lines, room, radiator = ["minute,room,radiator,power"], 15.0, 15.0
for time, power in enumerate(rng.random(120).repeat(5)):
    lines.append(f"{time},{room:.3f},{radiator:.3f},{power:.3f}")
    room, radiator = minute(room, radiator, power)
Path("thermostat.csv").write_text("\n".join(lines) + "\n")

# A real thermostat has no sensor on the radiator, so the model must find that state for itself.
model = rl.identify(rl.read_log("thermostat.csv", states="room", actions="power"))
print(f"{model.method}\n{model.report}")
controller = rl.lqr(model, target={"room": 21}, limits=(0, 1))
Path("thermostat.json").write_text(controller.to_json())

room, radiator, memory = 12.0, 12.0, None
for _ in range(120):  # On a night far colder than the log had.
    (power,), memory = controller.predict([room], memory)
    room, radiator = minute(room, radiator, power, outside=-2.0)
print(f"After two hours the room is at {room:.1f} degrees, with the heater at {power:.0%}")
