"""URLs, authentication, articles, controls, feeds, the public endpoints and the snippet."""
