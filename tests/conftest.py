import os

from hypothesis import HealthCheck, settings

# The suite never opens a window on the developer's screen; the window tests start their own.
for name in ("DISPLAY", "WAYLAND_DISPLAY"):
    os.environ.pop(name, None)
os.environ["SDL_VIDEODRIVER"] = "dummy"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("seeded"), derandomize=False, max_examples=5000)
settings.load_profile("seeded")
