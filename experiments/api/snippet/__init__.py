"""The script that publishers put on their pages, and the views that serve it."""
