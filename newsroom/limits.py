"""Limits on input, set above what real sites bring. docs/api.md lists them for users."""

ID_LENGTH = 500
TITLE_LENGTH = 1000
URL_LENGTH = 2000
LABEL_LENGTH = 200  # sections, topics
TEXT_LENGTH = 1_000_000
SLOT_NAME_LENGTH = 64
POSITIONS = 30  # the drain keeps a pick's positions in the bits of one integer
POOL_SIZE = 200
SLOTS_PER_SITE = 500
SLOTS_PER_CALL = 20
CANDIDATES = 200
REQUESTS_A_MINUTE = 6000  # public ones, per client and web worker, by default
EVENTS_PER_CALL = 500
EVENTS_BYTES = 2 * 1024 * 1024
CMS_BYTES = 32 * 1024 * 1024
NESTING = 16
READ_SECONDS = 3600
OUTSIDE_CLICKS = 20  # per page view
TOKEN_SECONDS = 6 * 3600
REFERENCE_SECONDS = 3600
UNKNOWN_IDS = 5000  # per site, among those viewed in the last two days
