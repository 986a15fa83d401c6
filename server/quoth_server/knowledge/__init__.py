"""What records say: claims, the facts that they add up to, timelines and calculations."""
