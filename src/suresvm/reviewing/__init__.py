"""For the person who reviews: which labels to doubt, and which training rows made an answer."""
