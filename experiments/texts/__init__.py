"""Articles' text vectors: fitting the model, and embedding what is new. Only Celery runs this."""
