"""Where Django looks for the admin pages."""

import experiments.slots.admin  # noqa: F401
