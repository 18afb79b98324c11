"""How articles come in: feeds, files and bulk calls."""
