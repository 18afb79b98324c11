"""The endpoints that readers' browsers call. They read only the snapshot."""
