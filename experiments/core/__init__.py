"""What the other packages share: stored records, the spool, counters, periods and bulk writes."""
