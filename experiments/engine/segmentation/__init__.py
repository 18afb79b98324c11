"""Groups of readers: by interest (themes, then clusters), by click history and by attributes."""
