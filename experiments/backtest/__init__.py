"""Running the ranking over a publisher's own log, in time order. It needs no database."""
