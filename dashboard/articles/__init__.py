"""The article list, and one article."""
