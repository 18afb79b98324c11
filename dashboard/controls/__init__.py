"""Dialogs for pins, rules and withdrawals."""
