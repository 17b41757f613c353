"""Tables over all events, convex programs and searches, which know of no kind of set."""
