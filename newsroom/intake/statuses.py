"""What content systems call their states and kinds of post."""

PUBLISHED = {"published", "publish", "live", "public", "online", "active", "true", "t", "yes", "1"}
UNPUBLISHED = {
    *("unpublished", "draft", "auto-draft", "pending", "private", "protected", "future"),
    *("scheduled", "trash", "trashed", "deleted", "archived", "expired", "hidden", "offline"),
    *("inactive", "false", "f", "no", "0"),
}
_STORIES = {"", "post", "article", "story", "news"}
_NEVER_STORIES = {"attachment", "nav_menu_item", "page", "revision", "product"}


def other_kind(post_type: str, chosen: bool) -> str:
    """The type, unless it is a story's. A site's own is one if `chosen`, as by having a category.

    WordPress keeps its forms, styles and templates as published posts too.
    """
    kind = post_type.strip().lower()
    own = chosen and kind not in _NEVER_STORIES and not kind.startswith("wp_")
    return "" if kind in _STORIES or own else kind
