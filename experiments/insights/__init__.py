"""What editors could do for readers: under-served segments and overlooked stories."""
