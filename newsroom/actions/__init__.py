"""Changes that people make. Admin, dashboard, API and commands all call these."""
