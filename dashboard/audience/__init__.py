"""The forms, charts and tables of the Audience and Insights pages."""
