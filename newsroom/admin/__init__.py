from newsroom.admin import feeds
