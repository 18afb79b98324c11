"""Changes that people make to how slots choose."""
