"""The endpoints that readers' browsers call: DRF views that read only the snapshot."""
