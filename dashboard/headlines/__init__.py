"""The Headline tests pages."""
