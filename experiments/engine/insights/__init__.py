"""What editors can do for readers: under-served segments, themes and overlooked stories."""
