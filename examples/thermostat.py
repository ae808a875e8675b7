"""From a device's log to a controller, with a made-up room standing in for the device.

Writes thermostat.csv, which `rltoolkit fit` reads too, and thermostat.json.
"""

from pathlib import Path

import numpy as np

import rltoolkit as rl

rng = np.random.default_rng(0)


def minute(room, radiator, power):
    """The heater warms a radiator, which warms a room that leaks to 8 degrees outside."""
    room += 0.04 * (radiator - room) + 0.03 * (8 - room) + 0.01 * rng.standard_normal()
    return room, radiator + 0.1 * (room - radiator) + 2.5 * power


lines, room, radiator = ["minute,room,radiator,power"], 15.0, 15.0
for time, power in enumerate(rng.random(120).repeat(5)):
    lines.append(f"{time},{room:.3f},{radiator:.3f},{power:.3f}")
    room, radiator = minute(room, radiator, power)
Path("thermostat.csv").write_text("\n".join(lines) + "\n")

log = rl.read_log("thermostat.csv", states=["room", "radiator"], actions="power", time="minute")
print(rl.fit_report(log))
controller = rl.lqr(rl.LinearSimulator.fit(log), target={"room": 21}, limits=(0, 1))
Path("thermostat.json").write_text(controller.to_json())

room, radiator = 12.0, 12.0
for _ in range(120):
    (power,), _ = controller.predict([room, radiator])
    room, radiator = minute(room, radiator, power)
print(f"After two hours the room is at {room:.1f} degrees, with the heater at {power:.0%}")
