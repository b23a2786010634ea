"""From masks to planes and outlines, by the depth around them."""
