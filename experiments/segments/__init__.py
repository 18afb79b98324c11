"""Training, publishing and looking up segments. Import heavy modules only where used."""
