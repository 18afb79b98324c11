"""The "what if" page: questions, the jobs that answer them, and the answers."""
