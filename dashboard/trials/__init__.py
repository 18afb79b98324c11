"""Forms, tables and charts of the Experiments and Headline tests pages."""
