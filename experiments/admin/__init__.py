from experiments.admin import slots
