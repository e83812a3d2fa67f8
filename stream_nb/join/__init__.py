"""When each event is learned: at once, some events later, or when its label comes."""
