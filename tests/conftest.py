import os

from hypothesis import HealthCheck, settings

os.environ["MPLBACKEND"] = "Agg"

# Seeded, and with no deadline, because the first example compiles kernels.
settings.register_profile(
    "sspx", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("sspx")
