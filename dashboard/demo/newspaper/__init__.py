"""The demo's newspaper: an ordinary publisher's site that uses the snippet."""
