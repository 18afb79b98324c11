"""Context and taste: a factor on each story's score, for one page view.

Nothing is imported here, because web workers need only the modules that use NumPy alone.
"""
