"""Files that the dashboard offers: the WordPress plug-in."""
